import random

import pytest

from shellguard.analysis.secrets import mask

SECRET = "hunter2Xq9"
# `@@` stands where the secret goes.
HIDDEN = [
    "psql postgres://app:@@@db.example.com/shop",
    "redis-cli -u redis://:@@@localhost:6379",
    "curl 'https://example.com/v1?page=2&access_token=@@&sort=new'",
    "curl 'https://example.com/blob?sv=1&sig=@@'",
    "curl https://hooks.slack.com/services/@@",
    "PGPASSWORD=@@ psql shop",
    "export STRIPE_KEY='@@'",
    'DB_PASS="@@" make; ls',
    "MYSQL_PWD=@@ mysql",
    "docker run -e 'DB_PASSWORD=@@' -p 80:80 app",
    "helm install db chart --set auth.rootPassword=@@",
    "kubectl create secret generic db --from-literal=password=@@",
    "tool --password @@ --verbose",
    "tool --api-key=@@",
    "mysql -u root -p@@ shop",
    "/usr/bin/mysqldump -p'@@' shop",
    'mysql -e "select 1; select 2" -p@@',
    "mysql \\\n  -p@@",
    "ssh db \"bash -c 'mysql -p@@ shop'\"",
    "redis-cli -p 6380 -a @@ ping",
    "curl -u deploy:@@ https://example.com",
    "curl -fsSu 'deploy:@@' https://example.com",
    "curl --user=deploy:@@ https://example.com",
    "http -a me:@@ example.com",
    "sshpass -p @@ ssh -p 2222 host",
    "docker login -u me -p @@ registry.example.com",
    "sqlcmd -U sa -P @@",
    "aws configure set aws_secret_access_key @@",
    "npm config set //registry.example.com/:_authToken @@",
    "gh secret set DEPLOY --body @@",
    "curl -H 'Authorization: Bearer @@' https://example.com",
    'curl -H "authorization: @@" https://example.com',
    "curl -H 'X-Api-Key: @@' https://example.com",
    "curl --header 'PRIVATE-TOKEN: @@' https://example.com",
    "curl -H 'Cookie: @@' https://example.com",
    """curl -d '{"user": "a", "password": "@@"}' https://example.com""",
    r"""curl -d "{\"clientSecret\":\"@@\"}" https://example.com""",
    """mongosh --eval 'db.createUser({user: "a", pwd: "@@"})'""",
    "cat > app.yml <<EOF\ndb:\n  password: @@\nEOF",
    "cat > credentials <<EOF\naws_secret_access_key = @@\nEOF",
    """psql -c "ALTER ROLE app PASSWORD '@@'" """,
    r"""psql -c 'ALTER ROLE app PASSWORD '\''@@'\'''""",
    """mysql -e "CREATE USER a IDENTIFIED WITH caching_sha2_password BY '@@'" """,
    "echo '-----BEGIN OPENSSH " + "PRIVATE KEY-----\n@@\n-----END OPENSSH PRIVATE KEY-----' > key",
]
UNTOUCHED = [
    "mkdir -p build/secret && cp -p a b",
    "psql -p 5432 -U postgres",
    "mysql -u root -p shop",
    "mysql shop; mkdir -pv out",
    "docker run -p 8080:80 -u 1000:1000 app",
    "docker login --password-stdin registry.example.com",
    "git clone ssh://git@example.com:2222/a/b.git",
    "curl http://localhost:8080/users/@me",
    'curl -u "ci:$TOKEN" -H "Authorization: Bearer $TOKEN" https://example.com',
    "TOKEN=$(cat token.txt) PASSWORD_FILE=/run/secrets/db MAX_TOKENS=400 PWD=/tmp run",
    'grep -rn "password=" src --include "*.py"',
    "grep -r password 'my folder'",
    "git commit -m 'token: handle expiry' --author=me",
    "sort --key=2 passwords.txt",
    "pg_dump --no-password shop",
    "cat > a.py <<EOF\ndef f(token: str):\n    password = read()\n    if token == 'x': pass\nEOF",
    "git checkout task-management-system-for-everyone",
]


@pytest.mark.parametrize("template", HIDDEN)
def test_the_secret_and_nothing_else_is_hidden(template):
    masked = mask(template.replace("@@", SECRET))
    assert masked == template.replace("@@", "***")
    assert mask(masked) == masked


@pytest.mark.parametrize("command", UNTOUCHED)
def test_ordinary_commands_stay(command):
    assert mask(command) == command


@pytest.mark.parametrize("prefix", ["ghp_", "github_pat_", "glpat-", "xoxb-", "sk-ant-", "sk_live_", "npm_", "AIza"])
def test_tokens_are_known_by_shape(prefix):
    assert mask(f"echo {prefix}{'a1B2' * 9} | login") == "echo *** | login"


@pytest.mark.parametrize("command", ["psql postgres://a:p@ss@db/x", "run -e 'PASSWORD=p ss'", "PASSWORD=p\\ ss run"])
def test_odd_characters_do_not_end_a_password(command):
    assert "ss" not in mask(command)


def test_values_of_secret_variables_are_hidden_anywhere():
    env = {"DEPLOY_TOKEN": SECRET, "POSTGRES_PASSWORD": "postgres", "PWD": "/srv/app", "EDITOR": "nano-7.2"}
    assert mask(f"nano-7.2 /srv/app postgres {SECRET} x{SECRET}", env) == "nano-7.2 /srv/app postgres *** x***"


def test_secrets_stay_hidden_among_other_commands():
    generator = random.Random(3)
    for _ in range(200):
        lines = generator.sample(HIDDEN, 3) + generator.sample(UNTOUCHED, 3)
        generator.shuffle(lines)
        assert SECRET not in mask("\n".join(lines).replace("@@", SECRET))


def test_an_ordinary_command_compiles_no_pattern(monkeypatch):
    monkeypatch.setattr("shellguard.analysis.secrets.re", None)
    assert mask("rm -r build && git status", {"HOME": "build"}) == "rm -r build && git status"
