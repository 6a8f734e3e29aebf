# An IAM user whose access key is in the Secret uploader-access-key, and is replaced every 30 days.
apiVersion: iam.credkeel.io/v1alpha1
kind: IAMUser
metadata:
  name: uploader
spec:
  tags: {team: shop}
  inlinePolicies:
    upload: |
      {
        "Version": "2012-10-17",
        "Statement": [{"Effect": "Allow", "Action": "s3:PutObject", "Resource": "arn:aws:s3:::shop-uploads/*"}]
      }
  accessKey: {}
  rotation: {interval: 720h, overlap: 1h}
