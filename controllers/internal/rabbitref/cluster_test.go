package rabbitref

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
