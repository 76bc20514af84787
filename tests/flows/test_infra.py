"""What the infrastructure files promise. CI installs their validators."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

INFRA = Path(__file__).parents[2] / "infra"


def test_the_stack_is_on_loopback_and_has_no_default_password():
    services = yaml.safe_load((INFRA / "compose.yaml").read_text())["services"]

    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert ports == ["127.0.0.1:4200:4200"]
    secrets = [
        value
        for service in services.values()
        for name, value in service["environment"].items()
        if re.search("PASSWORD|AUTH", name)
    ]
    assert len(secrets) == 5
    assert all(re.fullmatch(r"\$\{\w+:\?.*\}", value) for value in secrets)


def test_every_prefect_setting_in_the_files_exists():
    from prefect import settings

    text = "".join((INFRA / name).read_text() for name in ("compose.yaml", "Dockerfile"))
    used = set(re.findall(r"\bPREFECT_\w+", text)) - {"PREFECT_AUTH"}
    assert len(used) > 10
    assert [name for name in used if not hasattr(settings, name)] == []


def test_the_roles_cover_each_folder_that_a_publish_writes():
    from shardwright.versions.bucket import Bucket

    to = Bucket("")
    roles = (INFRA / "terraform/roles.tf").read_text()
    for location in (to.datasets, to.metadata, to.claims):
        assert f'"{location.split("/")[1]}"' in roles
    assert f"${{local.objects}}{to.staging.split('/')[1]}/" in roles


def test_an_image_takes_only_the_package_and_no_secret():
    lines = (INFRA.parent / ".dockerignore").read_text().splitlines()
    rules = [line for line in lines if not line.startswith("#")]
    allowed = [Path(rule[1:]) for rule in rules if rule.startswith("!")]
    assert rules[0] == "*"
    assert all((INFRA.parent / path).exists() for path in allowed)
    assert not any(Path("infra/.env").is_relative_to(path) for path in allowed)


def validate(*command, cwd=INFRA):
    # CHECKPOINT_DISABLE keeps Terraform from asking for its newest release.
    settings = {"PREFECT_AUTH": "a:b", "POSTGRES_PASSWORD": "c", "CHECKPOINT_DISABLE": "1"}
    subprocess.run(command, cwd=cwd, env=os.environ | settings, check=True)


def test_hadolint_accepts_the_dockerfile(needs):
    validate(needs("hadolint"), "Dockerfile")


@pytest.mark.slow
def test_compose_accepts_the_stack(needs):
    validate(needs("docker-compose"), "-f", "compose.yaml", "config", "--quiet")


@pytest.mark.slow
def test_terraform_accepts_the_bucket_and_passes_its_tests(needs, tmp_path):
    terraform = Path(needs("terraform"))
    folder = shutil.copytree(INFRA / "terraform", tmp_path / "terraform")
    validate(terraform, "fmt", "-check", "-recursive", cwd=folder)
    # With a folder of plugins, Terraform downloads none.
    if not (plugins := terraform.parents[1] / "plugins").is_dir():
        needs("terraform-provider-google")
    validate(terraform, "init", "-input=false", f"-plugin-dir={plugins}", cwd=folder)
    validate(terraform, "validate", cwd=folder)
    validate(terraform, "test", cwd=folder)
