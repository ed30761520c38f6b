"""What state gives away, and to whom."""

from secrets import token_hex


def test_secrets_reach_the_service_and_nothing_else(stack, account, state):
    first, second, token = token_hex(), token_hex(), token_hex()
    stack.environment["RUST_LOG"] = "trace"

    with account.secret(token) as secret_name:
        printed = [
            stack.deploy("secrets.yaml", "-p", f"Password={first}", "-p", f"SecretName={secret_name}"),
            stack.plan("secrets.yaml", "-p", f"Password={second}", "--out", "saved.plan"),
            stack.start("deploy", "--plan", "saved.plan", "-p", f"Password={second}").finish(),
            stack.run("outputs"),
            stack.run("state", "show", "--json"),
        ]

    assert account.value(stack.parameter("login")) == f"admin:{second}"
    assert account.value(stack.parameter("echo")) == f"admin:{second}"
    assert account.value(stack.parameter("token")) == token
    versions = state.every_version()
    assert len(versions) > len(state.keys(stack.name)), "old versions must be searched too"
    files = [path.read_bytes() for path in stack.folder.rglob("*") if path.is_file()]
    screens = [(run.stdout + run.stderr).encode() for run in printed]
    for secret in (first, second, token):
        assert [text for text in versions + files + screens if secret.encode() in text] == []


def test_the_first_deploy_makes_a_private_versioned_bucket(stack, account, default_bucket):
    stack.plan("shop.yaml")
    assert not default_bucket.exists()

    stack.deploy("shop.yaml")

    bucket = {"Bucket": default_bucket.name}
    assert account.s3.get_bucket_versioning(**bucket)["Status"] == "Enabled"
    assert account.s3.get_public_access_block(**bucket)["PublicAccessBlockConfiguration"] == {
        "BlockPublicAcls": True,
        "IgnorePublicAcls": True,
        "BlockPublicPolicy": True,
        "RestrictPublicBuckets": True,
    }
    assert "aws:SecureTransport" in account.s3.get_bucket_policy(**bucket)["Policy"]
    assert default_bucket.state_key(stack.name).endswith("/state.json")
