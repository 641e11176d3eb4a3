"""Every fake token is made as the tests run, so that no scanner finds one in this file."""

import base64
import random
import string
import subprocess
import sys
import textwrap

import polars as pl
import pytest

from pipeline.secrets import masked, masked_text


def fake(length, seed=0, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(seed).choices(alphabet, k=length - 2)) + "7Q"


def both(text):
    """What the column and the function make of it, which must be the same, and final."""
    clean = masked_text(text)
    assert pl.select(masked(pl.lit(text))).item() == clean
    assert masked_text(clean) == clean
    return clean


# § is the secret.
LINES = """\
Looking in indexes: https://ci:§@index.example/simple, https://other.example/simple
git clone https://§@git.example/org/repo.git
git clone https://§:x@git.example/org/repo.git
https://me@corp.example:§@index.example/simple
postgresql://app:§@db:5432/app
pip install --proxy me:§@proxy.example:3128 six
403 for https://files.example/a.whl?X-Amz-Expires=300&X-Amz-Signature=§&x-id=GetObject
https://blob.example/a.whl?sv=2022-11-02&sig=§#sha256=00ff
Max retries exceeded with url: /a.whl?token=§ (Caused by ReadTimeoutError)
https://git.example/a.zip?private_token=§&ref=main
HTTP 401 for url <https://conda.example/t/§/main/noarch/repodata.json>
https://repo.fury.io/§/acme/
https://dl.cloudsmith.io/§/acme/wheels/python/simple/
curl https://hooks.slack.com/services/§
> Authorization: Basic §
curl -H "Authorization: token §" https://git.example
{'Authorization': 'Bearer §', 'Accept': '*/*'}
git -c http.extraheader="AUTHORIZATION: basic §" fetch
sent Bearer § to the index
curl -H 'X-JFrog-Art-Api-Key: §' -H "PRIVATE-TOKEN: §" https://git.example
curl -sS -u ci:§ https://index.example
+ export TWINE_PASSWORD=§
AWS_SECRET_ACCESS_KEY=§ AWS_REGION=eu-west-1 make
POETRY_PYPI_TOKEN_MAIN=§
PGPASSWORD='§' psql
cmake -DAPI_TOKEN=§ -DLICENSE_KEY:STRING=§ -DBUILD_TESTS=ON ..
CMAKE_ARGS="-DDB_PASS=§ -GNinja"
Command '['cmake', '-DSERVICE_KEY=§', '..']' returned non-zero exit status 1.
Command '['upload', '--password', '§', 'dist']' returned non-zero exit status 1.
upload --password § --api-key=§ --verbose
twine upload -u ci -p § dist/a.whl
docker login -u ci -p § registry.example
poetry config http-basic.corp ci §
Step 3/9 : ENV NPM_TOKEN §
{"client_secret": "§", "user": "ci"}
{\\"accessToken\\":\\"§\\"}
environ({'HOME': '/root', 'GH_TOKEN': '§'})
os.environ["API_KEY"] = "§"
  password: §
aws_secret_access_key = §
//npm.example/:_authToken=§
Endpoint=db.example;AccountKey=§;Suffix=core
machine index.example login ci password §
{"url":"https:\\/\\/ci:§@index.example\\/simple"}
https://sso.example/?next=https%3A%2F%2Fci%3A§%40index.example%2Fsimple
aws configure set aws_secret_access_key §
npm config set //npm.example/:_authToken §
anaconda -t § upload a.conda
mysql -uroot -p§ app
openssl rsa -passin pass:§ -in key.pem
<password>§</password>
x-amz-security-token:§
    client-key-data: §
Looking in indexes: https://ci:§
{"password": "§
https://files.example/a.whl?Signature=§
""".splitlines()


@pytest.mark.parametrize("line", LINES)
def test_only_the_secret_goes_whatever_it_is(line):
    expected = line.replace("§:x@", "****:****@").replace("§", "****")

    for seed, length in enumerate([20, 32, 57]):
        assert both(line.replace("§", fake(length, seed))) == expected


@pytest.mark.parametrize("password", ["hunter", "p@ss:w0rd", "a/b+c=", "s3cr%2Ft!", "1234", "*x*", "pä$$wört"])
@pytest.mark.parametrize("line", ["https://ci:§@index.example/simple", "DB_PASSWORD=§ make", "run --password § now"])
def test_a_password_that_a_person_chose_goes_too(line, password):
    assert both(line.replace("§", password)) == line.replace("§", "****")


@pytest.mark.parametrize(
    "token",
    [
        *(prefix + fake(36) for prefix in ["ghp_", "ghs_", "npm_", "hf_", "AIza", "xoxb-12-", "sk_live_", "sk-proj-"]),
        "github_pat_" + fake(22) + "_" + fake(59),
        "glpat-" + fake(20),
        "pypi-" + "AgEI" + fake(150),
        "AKIA" + fake(16).upper(),
        "SG." + fake(22) + "." + fake(43),
        "ya29." + fake(80),
        "ASIA" + "QWERTYUI" * 2,
        "glrt-" + "ab_cd-" * 4,
        "tskey-auth-" + fake(12) + "-" + fake(32),
        "dp.pt." + fake(43),
        "sha256~" + fake(43),
        fake(14) + ".atlasv1." + fake(67),
        "abc8Q~" + fake(34),
        ".".join(["eyJ" + fake(17), "eyJ" + fake(40), fake(43)]),
    ],
    ids=lambda token: token[:4],
)
def test_a_token_is_known_by_its_prefix(token):
    assert both(f"error: '{token}' was refused by git.example.") == "error: '****' was refused by git.example."


@pytest.mark.parametrize("before", ["\x1b[1m", "refused\\n", "/tmp/clone_", "token%3D"])
def test_a_token_goes_where_no_word_starts(before):
    assert both(f"{before}ghp_{fake(36)}/") == f"{before}****/"


def test_a_token_that_was_clipped_goes():
    assert both("refused: ghp_" + fake(9)) == "refused: ****"


ORDINARY = f"""\
Collecting tokenizers==0.1 (from secretstorage>=3.2; google-auth==2.1; tiktoken~=0.5)
  - google-auth=2.29.0=pyhca7485f_0
https://files.example/a.whl#sha256={"0a1b" * 16}
         Got        {"0a1b" * 16}
KeyError: 'token'
SyntaxError: unexpected token: 'else'
pip install --use-pep517 --no-build-isolation git+ssh://git@git.example:org/repo.git@v1.2
git clone git@git.example:org/repo.git
git+https://git.example:8443/org/repo.git@main
Looking in indexes: https://ci:****@index.example/simple, https://****@index.example
could not reach http://index.example:8080
docker://python:3.12@sha256:0a1b2c
http://index.example/packages/t/traceback2/traceback2-1.4.0.tar.gz
python -c 'f=open(name);code=f.read()'
    nToken = sqlite3_value_int(values[5]);
pip install twine && mkdir -p dist
see https://forum.example/t/pep-517-and-python312/12345
  token: ***
GITHUB_TOKEN=${{{{ secrets.GITHUB_TOKEN }}}} PASSWORD=$PASSWORD
PWD=/build OLDPWD=/ SSH_AUTH_SOCK=/tmp/ssh-a1b2c3/agent.1 TOKENIZERS_PARALLELISM=false
TOKEN_FILE=token1.txt GOOGLE_APPLICATION_CREDENTIALS=/etc/gcp.json CACHE_KEY=linux-0a1b2c3d
gcc -DHAVE_GETPASS=1 -DUSE_TOKEN=ON -c src/token.c
src/token.c:12:3: error: expected ';' before '}}' token
fatal error: secret.h: No such file or directory
    token = self.next_token()
    connect(user=user, password=password, token=None)
docker login --password-stdin registry.example
adduser --disabled-password app
error: --token is required
/usr/lib/python3/site/Cython/Compiler/Nodes/x86/Build/tools/Misc1
copying hf_transfer_extension_module_for_py311.py
building highs_wrapper_for_python312 in scipy/_highs/src/lp_data
mysql -u root -p app && mysql --protocol=tcp -P 3306
pip config set global.index-url https://index.example/simple
    anaconda search -t conda zlib
echo "mysql -uadmin -p\\$PASS app" >> start.sh
copying fixtures/api_org_96726c78_4ae3_402f_b08b_7a78c6903d2a.xml
usage: upload <password> <file>
cache-key:{"0a1b" * 10}
Authorization failed for the bearer of this message
""".splitlines()


@pytest.mark.parametrize("line", ORDINARY)
def test_an_ordinary_line_stays(line):
    assert both(line) == line


def pem(kind, width=64):
    body = textwrap.wrap(base64.b64encode(random.Random(1).randbytes(250)).decode(), width)
    return [f"-----BEGIN {kind}-----", *body, f"-----END {kind}-----"]


@pytest.mark.parametrize("prefix", ["", "    ", "#7 0.31 "])
@pytest.mark.parametrize("part", [slice(None), slice(3), slice(2, None), slice(2, 3), slice(-2, None)], ids=str)
@pytest.mark.parametrize("width", [64, 70])
def test_any_part_of_a_private_key_goes_and_the_lines_keep_their_places(prefix, part, width):
    lines = pem("RSA PRIVATE KEY", width)[part]
    expected = [line if "-----" in line else "****" for line in lines]

    def excerpt(lines):
        return "\n".join(prefix + line for line in ["+ cat key", *lines, "error: it failed"])

    assert both(excerpt(lines)) == excerpt(expected)


@pytest.mark.parametrize("between", ["\\n", " "])
def test_a_private_key_on_one_line_goes(between):
    lines = pem("PRIVATE KEY")

    assert both(f'got "{between.join(lines)}" twice') == f'got "{lines[0]}****{lines[-1]}" twice'


def test_a_certificate_stays():
    text = "\n".join(pem("CERTIFICATE"))

    assert both(text) == text


def test_masking_twice_changes_nothing_however_lines_are_cut_and_joined():
    rng = random.Random(0)
    lines = [line.replace("§", fake(24)) for line in LINES + ORDINARY + pem("PRIVATE KEY")]
    texts = [
        rng.choice(" \n").join(line[: rng.randrange(len(line) * 2)] for line in rng.sample(lines, 3))
        for _ in range(2000)
    ]

    once = pl.select(masked(pl.lit(pl.Series(texts)))).to_series().to_list()

    assert once == [masked_text(text) for text in texts]
    assert [masked_text(text) for text in once] == once


def test_a_column_keeps_its_name_order_and_nulls():
    texts = pl.LazyFrame({"message": ["a", None, f"b\nTOKEN={fake(9)}\nc", "a"]})

    assert texts.select(masked(pl.col("message"))).collect()["message"].to_list() == [
        "a",
        None,
        "b\nTOKEN=****\nc",
        "a",
    ]


def test_text_is_masked_without_polars():
    code = "import sys, pipeline.secrets as s; s.masked_text('TOKEN=abc'); sys.exit('polars' in sys.modules)"

    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
