import base64
import io
import json
import math
import re
import shutil

import pytest

import asr
from asr.audio.files import read_audio
from asr.corpora import Recording, read_manifest
from asr.evaluation.cases import Fault
from asr.evaluation.speech import _share_out, evaluate_speech
from asr.evaluation.spelling import Spelling
from asr.evaluation.text import evaluate_text
from asr.metrics import normalise, plain, score
from asr.search import GREEDY, Search
from asr.text.model import TextModel
from tests.support import EXAMPLE, EXAMPLE_TEXT, refusal, run, shared, words
from training.recipes.text_pairs import pronunciation_pairs


def test_the_scores_of_a_case_worked_by_hand():
    scores = score(["the cat sat on the mat today"], ["the cat sat on a mat"])
    assert (scores.wer, scores.cer, scores.exact) == pytest.approx((2 / 7, 9 / 28, 0))
    assert scores.bleu.precisions == pytest.approx((500 / 6, 60, 50, 100 / 3))
    assert scores.bleu.brevity_penalty == pytest.approx(math.exp(1 - 7 / 6))
    assert scores.bleu.score == pytest.approx(math.exp(1 - 7 / 6) * math.prod(scores.bleu.precisions) ** 0.25)


def test_chinese_is_scored_by_character_without_punctuation():
    scores = score([normalise("你好，世界。", "zh")], [normalise("你好 世间", "zh")])
    assert (scores.wer, scores.cer) == (0.25, 0.25)


def test_a_reference_that_was_not_said_is_the_models_fault(recognizer):
    said = "The bread is in the garden and it should be ready soon. Alexa, set a timer for twenty minutes."
    case = evaluate_speech(recognizer, Recording(EXAMPLE, said), asr.Options())
    assert (case.errors, case.verdict.fault) == (1, Fault.MODEL)


def test_what_a_wider_beam_finds_is_the_searchs_fault_however_it_is_written(recognizer):
    checked = 0
    for recording in read_manifest(shared("speech/test-other-200"))[:60]:
        greedy, wide = (recognizer.transcribe(recording.path, asr.Options(beam_size=size)) for size in (1, 4))
        gain = wide.passages[0].alternatives[0].score - greedy.passages[0].alternatives[0].score
        if len(wide.passages) == 1 and words(greedy.text) != words(wide.text) and gain > 0.05:
            written, bare = (
                evaluate_speech(recognizer, Recording(recording.path, text), asr.Options()).verdict
                for text in (wide.text, plain(wide.text).upper())
            )
            assert written == bare
            assert bare.fault == Fault.SEARCH
            if (checked := checked + 1) == 2:
                break
    assert checked >= 2


def test_apostrophes_do_not_lower_a_references_score(recognizer):
    clip = read_audio(shared("formats/speech_recognition/french.aiff"))
    (reading,) = recognizer.readings([clip], asr.Options(language="fr"))
    written = reading.model.tokens.decode(reading.best.tokens)
    spelt = Search(4).run(Spelling(reading.decoder, reading.model.tokens, plain(written).upper(), 99))[0]
    assert "'" in written
    assert GREEDY.score(spelt) > GREEDY.score(reading.best) - 0.1


def test_the_models_way_of_writing_a_number_is_not_held_against_the_reference():
    shares = _share_out("HE PAID TWENTY DOLLARS EACH MISTER LEE", ["He paid $20 beach,", "Mr. Lee."], "en")
    assert shares == ["he paid 20 each", "mr lee"]


def test_an_unreadable_recording_is_reported_and_the_rest_are_scored(tmp_path):
    (tmp_path / "m.tsv").write_text(f"{tmp_path / 'm.tsv'}\tnothing\n{EXAMPLE}\t{EXAMPLE_TEXT}\n")
    done = run("asr", "evaluate", tmp_path / "m.tsv", check=False)
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert "1, 100.00% exactly right" in done.stdout


def test_a_text_models_verdicts_follow_its_own_n_best_list():
    model, faults = TextModel.find("pronunciation"), set()
    for word, _ in list(pronunciation_pairs(held_out=True))[:300]:
        greedy, best = model.guess(word)[0].text, [each.text for each in model.guess(word, Search(8))]
        if greedy in best[:2]:
            (other,) = set(best[:2]) - {greedy}
            faults.add(fault := evaluate_text(model, word, [other], GREEDY).verdict.fault)
            assert fault == (Fault.MODEL if greedy == best[0] else Fault.SEARCH)
    assert faults == set(Fault)


def test_the_command_reports_as_json_and_as_a_page_that_stands_alone(tmp_path):
    shutil.copy(EXAMPLE, tmp_path / "a.wav")
    right = "THE BREAD IS IN THE OVEN AND IT SHOULD BE READY SOON ALEXA SET A TIMER FOR TWENTY MINUTES"
    wrong = right.replace("OVEN", "GARDEN <script>")
    (tmp_path / "m.csv").write_text(f"path,text\na.wav,{right}\na.wav,{wrong}\n")
    result = json.loads(run("asr", "evaluate", tmp_path / "m.csv", "--json", "--report", tmp_path / "r.html").stdout)
    assert (result["examples"], result["exact"], result["faults"]) == (2, 0.5, {"search": 0, "model": 1})
    assert result["wer"] == pytest.approx(1 / 38)
    page = (tmp_path / "r.html").read_text()
    assert "<script" not in page
    assert "<del>oven</del> <ins>garden</ins>" in page
    audio, heat_map = re.findall(r'(?:src|href)="(.*?)"', page)
    assert len(read_audio(io.BytesIO(base64.b64decode(audio.removeprefix("data:audio/mpeg;base64,"))))) > 100_000
    assert base64.b64decode(heat_map.removeprefix("data:image/png;base64,")).startswith(b"\x89PNG")


def test_the_command_takes_pairs_with_several_right_answers(tmp_path):
    (tmp_path / "p.tsv").write_text("cat\tD AO1 G\ncat\tK AE1 T\nfish\tF IH1 SH IY0\n")
    printed = run("asr", "evaluate", tmp_path / "p.tsv", "--model", "pronunciation").stdout
    assert "2, 50.00% exactly right" in printed
    assert re.search(r"WER +14\.29%", printed)


def test_a_missing_manifest_gives_one_line(tmp_path):
    assert "No such file" in refusal("asr", "evaluate", tmp_path / "none.tsv")
