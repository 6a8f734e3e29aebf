module github.com/credkeel/credkeel/e2e

go 1.26.0

replace github.com/credkeel/credkeel => ../

require github.com/credkeel/credkeel v0.0.0

require github.com/rabbitmq/amqp091-go v1.17.0
