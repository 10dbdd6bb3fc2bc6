from tests.dreaming.planting import plant  # noqa: F401
