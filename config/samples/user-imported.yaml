# A broker user whose name and password come from a Secret that you provide:
#   kubectl create secret generic billing-login --from-literal=username=shop.billing --from-file=password
apiVersion: broker.credkeel.io/v1alpha1
kind: User
metadata:
  name: billing
spec:
  importCredentialsSecret:
    name: billing-login
  permissions:
    - vhost: shop
      read: "^invoices$"
