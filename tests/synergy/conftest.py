import pytest

from tests.synergy.reference import panel


@pytest.fixture
def panels():
    return panel(1, "T", 9), panel(2, "P", 11)


@pytest.fixture
def inputs(tmp_path):
    """Write two panels, and return the options that name them."""

    def write(technologies, products):
        technologies.to_csv(tmp_path / "technologies.csv", index=False)
        products.to_csv(tmp_path / "products.csv", index=False)
        return "--technologies", tmp_path / "technologies.csv", "--products", tmp_path / "products.csv"

    return write
