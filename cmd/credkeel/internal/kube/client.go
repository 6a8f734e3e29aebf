package kube

import (
	"github.com/go-logr/logr"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/apis/dropin/ack"
	"github.com/credkeel/credkeel/apis/dropin/rabbitmq"
	"github.com/credkeel/credkeel/apis/dropin/secretsmanager"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
)

// Connect returns a client that knows Credkeel's kinds. It silences the libraries' logs, since
// a command reports errors itself.
func (f *Flags) Connect() (*rest.Config, client.Client, error) {
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	config, err := f.Config()
	if err != nil {
		return nil, nil, err
	}
	scheme := runtime.NewScheme()
	kinds := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, apiextensionsv1.AddToScheme,
		corev1alpha1.AddToScheme, brokerv1alpha1.AddToScheme, iamv1alpha1.AddToScheme, secretsv1alpha1.AddToScheme,
		ack.AddToScheme, rabbitmq.AddToScheme, secretsmanager.AddToScheme)
	if err := kinds.AddToScheme(scheme); err != nil {
		return nil, nil, err
	}
	api, err := client.New(config, client.Options{Scheme: scheme})
	return config, api, err
}
