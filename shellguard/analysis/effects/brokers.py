"""Message brokers and job queues, which count as databases."""

from shellguard.analysis.effects.verbs import ALWAYS, Verbs, tool

tool(
    "kafka-topics kafka-configs kafka-acls kafka-consumer-groups kafka-reassign-partitions",
    Verbs(
        "database",
        "changes Kafka",
        "--create|--delete|--alter|--add|--remove|--execute|--delete-offsets|--cancel",
        reads="--list|--describe",
        harmless="--bootstrap-server --command-config --group --partitions --replication-factor --topic",
        remote=True,
    ),
    must="kafka-topics.sh --alter --topic jobs --partitions 9",
    must_not="kafka-consumer-groups --group a --reset-offsets --to-latest",
)
tool(
    "kafka-delete-records kafka-streams-application-reset",
    Verbs("database", "writes to the broker", ALWAYS, destroys=ALWAYS),
    loses="kafka-delete-records --offset-json-file cut.json",
    must_not="kafka-streams-application-reset --dry-run",
)
tool(
    """kafka-console-producer kafka-avro-console-producer kafka-producer-perf-test kafka-leader-election
    mosquitto_pub amqp-publish amqp-declare-queue""",
    Verbs("database", "writes to the broker", ALWAYS, options="-h="),
    must="mosquitto_pub -t lights -m off",
    must_not="kafka-console-producer --help",
)
tool(
    "kcat kafkacat",
    Verbs("database", "writes to Kafka", "-P", reads="-C|-L|-Q", options="-b= -t= -p= -o= -X= -K= -H= -f= -F= -G="),
    must="kcat -b broker -t jobs -P",
    must_not="kcat -b broker -L",
)
tool(
    "rpk kaf kafkactl pulsar-admin pulsar-client nats",
    Verbs(
        "database",
        "changes the broker",
        """** create*|delete*|add|add-*|rm|del|put|purge|edit|update*|alter*|set|set-*|seek|trim*|reset*|produce|pub
        |publish|request|req|clear-*|unload""",
        destroys="** trim*",
        local="context|profile|config ** *, sub|subscribe|consume *, * list|ls|describe|info|get|consume|view *",
        options="-s|--server= --brokers= -X= --context= --admin-url= --url=",
    ),
    loses="rpk topic delete jobs",
    must_not="nats stream ls",
)
tool(
    "rabbitmqctl rabbitmq-plugins rabbitmq-queues",
    Verbs(
        "database",
        "changes RabbitMQ",
        """add_*|delete_*|set*|clear_*|change_*|purge_*|close_*|import_*|force_*|forget_*|join_*|stop*|start_*|reset
        |shutdown|enable*|disable*|grow|shrink|rebalance|eval""",
        reads="list*|status|cluster_status|environment|report|ping|version",
        remote=True,
        options="-n|--node= -p|--vhost= -t|--timeout= --formatter=",
    ),
    loses="rabbitmqctl -p shop purge_queue mail",
    must_not="rabbitmqctl cluster_status",
)
tool(
    "rabbitmqadmin",
    Verbs(
        "database",
        "changes RabbitMQ",
        "** declare|delete|purge|publish|import|close",
        reads="list|show",
        options="-H|--host= -P|--port= -u|--username= -p|--password= -V|--vhost= -f|--format=",
    ),
    must="rabbitmqadmin declare queue name=mail",
    must_not="rabbitmqadmin list queues",
)
tool(
    "celery rq",
    Verbs(
        "database",
        "changes the job queue",
        "purge|call|control|empty|requeue|enqueue",
        destroys="empty",
        options="-A|--app= -b|--broker=",
    ),
    loses="celery -A shop purge -f",
    must_not="celery -A shop inspect active",
)
