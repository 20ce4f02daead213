"""A short history with every kind of event, made through the SDK."""

from tests.robustness.harness import CART, LOCKOUT, LOGIN, TAX


def every_kind(client, repo):
    """Gives each finding's id, by what became of it."""

    def record(topic, statement, sources, **options):
        return client.record(topic, statement, sources, as_is=True, **options).id

    made = {"confirmed": record(*TAX[:2], [f"{CART}::total", "README.md:1-1"])}
    repo.write({"README.md": "# The shop\n"})
    client.confirm(made["confirmed"], as_is=True)
    made["replaced"] = record("lockout", "An account is locked after five attempts.", [LOGIN])
    made["corrected"] = record(*LOCKOUT, replaces_id=made["replaced"], category="decision")
    refund = ["src/pay/refund.py"]
    made["disputed"] = record("refunds", "A refund keeps the fee.", refund)
    made["disputing"] = record(
        "fees", "Fees are paid back.", refund, contradicts_id=made["disputed"]
    )
    made["retracted"] = record("build", "Nothing is ever built.", [".gitignore"])
    client.retract(made["retracted"])
    return made
