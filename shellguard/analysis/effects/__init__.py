"""Changes that files cannot take back: one module per tool family, imported when one of its programs is met."""

from shellguard.analysis.call import Call

INDEX = {
    "brokers": """amqp-declare-queue amqp-publish celery kaf kafka-acls kafka-avro-console-producer kafka-configs
        kafka-console-producer kafka-consumer-groups kafka-delete-records kafka-leader-election
        kafka-producer-perf-test kafka-reassign-partitions kafka-streams-application-reset kafka-topics kafkacat
        kafkactl kcat mosquitto_pub nats pulsar-admin pulsar-client rabbitmq-plugins rabbitmq-queues rabbitmqadmin
        rabbitmqctl rpk rq""",
    "database_tools": """bcp clusterdb createdb createuser dropdb dropuser etcdctl influx ldapadd ldapdelete
        ldapmodify ldappasswd mariadb-admin mariadb-check mariadb-dump mariadb-import mongoexport mongoimport
        mongorestore mongostat mongotop myloader mysql_upgrade mysqladmin mysqlcheck mysqldump mysqlimport mysqlshow
        nodetool pg_dump pg_dumpall pg_isready pg_repack pg_restore pgbench pgloader reindexdb sqlldr vacuumdb""",
    "docker": """buildah colima crane crictl ctr docker docker-compose finch incus limactl lxc multipass nerdctl oras
        podman podman-compose regctl sail skopeo vagrant virsh""",
    "forges": "cachix dvc gh glab hf hub huggingface-cli jira sentry-cli stripe tea",
    "frameworks": """artisan console django django-admin django-admin.py doctrine doctrine-migrations drush flask
        manage.py mix rails rake superset symfony wp""",
    "hosting": """cf convex deployctl dokku eas firebase firebase-tools fly flyctl gh-pages heroku koyeb modal neonctl
        netlify netlify-cli ntl pscale railway render supabase surge turso vc vercel wrangler""",
    "infrastructure": """amplify ansible ansible-playbook ansible-pull aws-cdk azd cap cdk cdktf chalice copilot dep
        eb kamal packer pulumi puppet salt salt-call sam serverless sls sst terraform terragrunt tflocal tofu
        zappa""",
    "kubernetes": """argo argocd devspace flux helm helmfile istioctl k3d k3s kapp kind kn kubeadm kubecolor kubectl
        microk8s minikube oc skaffold tilt velero""",
    "machine": """a2dismod a2dissite a2enmod a2ensite addgroup adduser chage chfn chpasswd chsh cryptsetup dconf
        defaults delgroup deluser dhclient diskutil ebtables fdisk firewall-cmd fusermount fusermount3 gpasswd
        groupadd groupdel groupmod gsettings hdiutil hostnamectl ifconfig ifdown ifup insmod ip ip6tables
        ip6tables-restore ipset iptables iptables-legacy iptables-nft iptables-restore localectl loginctl losetup
        lvcreate lvextend lvremove modprobe mount mount.cifs mount.nfs netplan newusers nft nmcli parted passwd
        pvcreate resize2fs rmmod route setenforce setsebool sfdisk sgdisk smbpasswd sshfs swapoff swapon sysctl
        tailscale tc timedatectl tune2fs ufw umount useradd userdel usermod vgcreate wg-quick zfs zpool""",
    "migrations": """ace aerich alembic atlas db-migrate dbmate dbt diesel drizzle-kit flyway goose hasura knex kysely
        liquibase migrate migrate-mongo mikro-orm node-pg-migrate phinx prisma refinery sea-orm-cli sequelize
        sequelize-cli soda sqitch sql-migrate sqlmesh sqlx tern typeorm typeorm-ts-node-commonjs typeorm-ts-node-esm
        yoyo""",
    "mongo": "mongo mongosh",
    "packages": """add-apt-repository alternatives apk apt apt-add-repository apt-cache apt-get apt-key apt-mark
        aptitude brew choco darwin-rebuild dnf do-release-upgrade dpkg dpkg-query dpkg-reconfigure emerge flatpak
        grub-install installer locale-gen mas microdnf nala nix-env nixos-rebuild opkg pacman paru pip pip3 pkg port
        rpm rpm-ostree scoop snap softwareupdate tdnf unattended-upgrade update-alternatives update-ca-certificates
        update-grub update-initramfs winget xbps-install xbps-remove yay yum zypper""",
    "daemons": """apache2ctl apachectl at atrm batch caddy chkconfig crontab dmesg fkill forever fuser halt init
        initctl invoke-rc.d journalctl kill kill-port killall killall5 launchctl monit mysql.server nginx nvidia-smi
        pg_ctl pg_ctlcluster pkill pm2 poweroff rc-service rc-update reboot renice service shutdown skill
        supervisorctl sv systemctl systemd-run telinit tmux update-rc.d xkill""",
    "providers": """aws awslocal az azcopy bao bq civo consul databricks doctl eksctl exo gcloud gsutil hcloud
        ibmcloud linode-cli nomad oci openstack s3cmd s5cmd scw vault vultr-cli yc""",
    "publishing": """anaconda ansible-galaxy bun cabal cargo changeset codecov conan coveralls dart deno dotnet
        dotnet-ef dput flit flutter gem goreleaser gradle gradlew hatch jsr lein lerna maturin mkdocs mvn mvnw np npm
        nuget ovsx pdm pnpm pod poetry release-it rye sbt semantic-release twine uv vsce yarn""",
    "redis": "keydb-cli redis-cli valkey-cli",
    "other_machines": """ftp grpcurl hg jj lftp mail mailx msmtp mutt nc ncat ncftpput neomutt netcat nsupdate rclone
        s-nail scp sendemail sendmail sftp smbclient ssh ssh-copy-id sshpass ssmtp svn swaks""",
    "sql_clients": """beeline clickhouse clickhouse-client cockroach cqlsh crash cypher-shell hive mariadb mycli mysql
        pgcli presto psql snowsql spark-sql sqlcl sqlcmd sqlplus trino usql vsql ycqlsh ysqlsh""",
}
_MODULES = {program: module for module, programs in INDEX.items() for program in programs.split()}


def judge(call: Call) -> bool:
    """Record the program's effects, and either the files that it writes or a doubt. False when it has no rule here."""
    program = call.program.removesuffix(".sh") if call.program.startswith("kafka-") else call.program
    if call.argv[0].startswith("/etc/init.d/"):
        program, call = "service", call._replace(argv=["service", program, *call.args])
    if program not in _MODULES:
        return False
    from shellguard.analysis.effects.verbs import EFFECT_RULES

    __import__(f"{__name__}.{_MODULES[program]}")
    EFFECT_RULES[program].judge(call)
    return True


def has_rule(program: str) -> bool:
    return program in _MODULES


def runs_project_code(program: str) -> bool:
    """Whether the program's arguments may tell only part of what it does, as in `rails runner` or `cargo test`."""
    return _MODULES.get(program) in ("frameworks", "migrations", "publishing") or program in ("celery", "rq")
