package backend

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
)

func TestManagementAddress(t *testing.T) {
	plain, secure := corev1.ServicePort{Name: "management", Port: 15672}, corev1.ServicePort{Name: "management-tls", Port: 15671}
	for _, tc := range []struct {
		ports        []corev1.ServicePort
		config, want string
	}{
		{[]corev1.ServicePort{{Name: "amqp", Port: 5672}, plain}, "", "http://mq.shop.svc:15672"},
		{[]corev1.ServicePort{secure, plain}, "# management.path_prefix = /no", "https://mq.shop.svc:15671"},
		{[]corev1.ServicePort{plain, secure}, "management.path_prefix = /old\n  management.path_prefix='/rabbit' # ui\n", "https://mq.shop.svc:15671/rabbit"},
		{[]corev1.ServicePort{plain}, "management.path_prefix = @elsewhere", "http://mq.shop.svc:15672/@elsewhere"},
		{[]corev1.ServicePort{{Name: "amqp", Port: 5672}}, "", ""},
	} {
		service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "mq"}, Spec: corev1.ServiceSpec{Ports: tc.ports}}
		if got, err := managementAddress(service, tc.config); got != tc.want || (err != nil) != (tc.want == "") {
			t.Errorf("managementAddress(%v, %q) = %q, %v; want %q", tc.ports, tc.config, got, err, tc.want)
		}
	}
}

func TestManagementURL(t *testing.T) {
	for address, want := range map[string]corev1alpha1.URL{
		"mq:15672":             "http://mq:15672",
		"HTTPS://MQ/Rabbit/\n": "https://mq/Rabbit",
		"":                     "",
		"amqp://mq":            "",
		"http://a:b@mq":        "",
		"http://mq/x?":         "",
		"http://mq/x#":         "",
	} {
		if got := managementURL(address); got != want {
			t.Errorf("managementURL(%q) = %q, want %q", address, got, want)
		}
	}
}

func TestConsent(t *testing.T) {
	for list, want := range map[string]bool{"shop": true, "a, shop ,b": true, "*": true, "": false, "shop2,sho": false, "sh*": false} {
		if err := consent("Secret", client.ObjectKey{}, map[string]string{allowedNamespacesAnnotation: list}, "shop"); (err == nil) != want {
			t.Errorf("consent(%q) = %v, want allowed = %v", list, err, want)
		}
	}
}
