package kube

import (
	"errors"

	"github.com/go-logr/logr"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/credkeel/credkeel/controllers"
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
	scheme, err := controllers.NewScheme()
	if err := errors.Join(err, apiextensionsv1.AddToScheme(scheme)); err != nil {
		return nil, nil, err
	}
	api, err := client.New(config, client.Options{Scheme: scheme})
	return config, api, err
}
