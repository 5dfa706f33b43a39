import json

from asr.cli import models
from asr.models import store


def test_removing_auto_removes_the_pair_that_fetching_it_gave(tmp_path, monkeypatch):
    monkeypatch.setenv(store.CACHE_VARIABLE, str(tmp_path))
    for number, name in enumerate(("base", "base.en", "tiny.en")):
        (entry := tmp_path / "models" / f"size-{number}-int8-parts").mkdir(parents=True)
        (entry / store.DESCRIPTION_FILE).write_text(json.dumps({"source": f"openai/whisper-{name}"}))
    models.remove(["auto"])
    assert [each.source for each in store.cached()] == ["openai/whisper-tiny.en"]
