"""Every secret here is made up, and put together so that no scanner takes this file for a leak."""

import re
import string
from random import Random

CORE = "Zq7Wv3Kx9Tb5Rm2N"
BODY = CORE * 3
KEY = f"sk-ant-api03-{BODY}"
BEGIN, END = (f"-----{word} OPENSSH PRIVATE " + "KEY-----" for word in ("BEGIN", "END"))
PEM = f"{BEGIN}\n{BODY}\n{BODY}==\n{END}"

# Places where any password must go whole, whatever signs it has.
PASSWORD_PLACES = [
    "DB_PASSWORD={}",
    "export PGPASSWORD='{}'\npsql",
    "db_password={}",
    "password: {}",
    "db:\n  password: {} # rotated\n  port: 5432",
    "db:\n  password: |\n    {}\n  port: 5432",
    "[client]\npassword = {}\nport = 3306",
    'password = "{}"',
    "spring.datasource.password={}",
    '{{"password": "{}", "port": 1}}',
    '{{\\"password\\":\\"{}\\"}}',
    '{{"content": "A=1\\nDB_PASS={}\\nB=2"}}',
    'docker run -e "MYSQL_PWD={}" db',
    "Set `REDIS_PASSWORD={}` and restart",
    "JWT_SECRET={}",
    "client_secret: {}",
    "ENV DB_PASSWORD {}",
    "DB_PASSWORD_PROD={}",
    "$env:DB_PASSWORD = '{}'",
    "- name: DB_PASSWORD\n  value: {}\n- name: PORT",
    '- name: "API_TOKEN"\n  value: "{}"',
    "- value: {}\n  name: DB_PASSWORD",
    "   12→- name: DB_PASSWORD # ours\n   13→  value: {}",
    "+- name: DB_PASSWORD\n+  value: {}",
    '"password":\n  "{}"',
    "AWS Secret Access Key [None]: {}",
    "aws secretsmanager create-secret --name db --secret-string '{}'",
    'dotnet user-secrets set "Db:Password" "{}"',
    "podman login -u ana -p{}",
    "ssh-keygen -t ed25519 -N '{}'",
    "net user ana {} /add",
    "session={}; Path=/",
    'get(url, cookies={{"session": "{}"}})',
    ".example.com\tTRUE\t/\tTRUE\t0\tsessionid\t{}",
    '[{{"name": "DB_PASSWORD", "value": "{}"}}]',
    '<add key="SmtpPassword" value="{}" />',
    "<name>db.password</name>\n<value>{}</value>",
    "<adminPassword>{}</adminPassword>",
    'variable "db_password" {{\n  type = string\n  default = "{}"\n}}',
    "define('DB_PASSWORD', '{}');",
    'os.getenv("DB_PASSWORD", "{}")',
    'requests.get(url, auth=("ana", "{}"))',
    "auth: {{ user: 'ana', pass: '{}' }}",
    "Server=db;User Id=sa;Password={};Pooling=true",
    "https://example.com/in?user=ana&password={}&next=home",
    "postgres://app:{}@db/app",
    "app:{}@tcp(db:3306)/app",
    "CREATE ROLE app WITH LOGIN PASSWORD '{}';",
    "alter role app password '{}';",
    "alter user app with password '{}';",
    "CREATE USER 'app'@'%' IDENTIFIED WITH caching_sha2_password BY '{}';",
    "docker login -u ana -p {} registry.example.com",
    "az login --service-principal \\\n  -u app \\\n  -p '{}'",
    "echo '{}' | docker login -u ana --password-stdin",
    "aws configure set aws_secret_access_key {} --profile ci",
    "aws ssm put-parameter --name /app/db_password --value '{}'",
    "npm config set //registry.example.com/:_authToken {}",
    "kubectl create secret generic db --from-literal=password={} -n app",
    "gh secret set DEPLOY --body '{}'",
    "tool --client-secret {} --verbose",
    "keytool -list -storepass {}",
    '["tool", "--password", "{}"]',
    "sshpass -p '{}' ssh host",
    "mysql -u root -p'{}' app",
    "mongosh -u ana -p {} app",
    "redis-cli -h cache -a {} ping",
    "sqlcmd -S db -U sa -P '{}'",
    "ldapsearch -D cn=admin -w {} -b dc=example",
    "openssl pkcs12 -export -passout pass:{} -out a.p12",
    "htpasswd -bc .htpasswd ana {}",
    "curl -u 'ana:{}' https://example.com",
    "echo 'root:{}' | chpasswd",
    'ConvertTo-SecureString "{}" -AsPlainText',
    "requirepass {}",
    "machine example.com login ana password {}",
    "db.internal:5432:app:ana:{}",
    "Cookie: theme=dark; sessionid={}; lang=en",
    "Set-Cookie: sid={}; Path=/; HttpOnly",
    "curl -b 'auth={}' https://example.com",
    "The password for the staging database is {}.",
    'I changed the password to "{}" today',
    "数据库密码：{}，请保存",
]


def unmarked(text: str) -> str:
    return re.sub(r"\[redacted [\w ]+\]", "…", text)


def random_password(random: Random, signs: str = "!@#$%^&*") -> str:
    return "".join(random.choices(string.ascii_letters + string.digits + signs, k=16))
