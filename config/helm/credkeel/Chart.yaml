apiVersion: v2
name: credkeel
description: Keeps RabbitMQ users, AWS IAM groups and Secrets from a secret store equal to what is declared.
type: application
# The Makefile takes the default VERSION from here.
version: 0.1.0
appVersion: 0.1.0
keywords: [operator, rabbitmq, iam, vault, secrets]
annotations:
  artifacthub.io/license: Apache-2.0
