"""The page in real Chromium, with a WAV as its microphone. Screenshots are left in pytest's temporary folder."""

import pytest
from playwright.sync_api import expect, sync_playwright

from asr.serving.limits import Limits
from tests.serving.servers import HOST, serving
from tests.support import EXAMPLE, EXAMPLE_TEXT, program, words

KEY = "open sesame"
BRIGHT_PIXELS = """canvas => canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height)
    .data.filter((value, at) => at % 4 == 0 && value > 150).length"""
DROP = """([bytes, name]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
    document.getElementById("drop").dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
}"""

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def page(recognizer):
    flags = [
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={EXAMPLE}",
    ]
    chromium, requests, faults = program("chromium"), [], []
    with serving(recognizer, Limits(), KEY) as server, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=flags).new_page()
        page.on("request", lambda request: requests.append(request.url.removeprefix("blob:")))
        page.on("pageerror", faults.append)
        page.goto(home := f"http://{HOST}:{server.http}/")
        page.get_by_label("API key").fill(KEY)
        yield page
    assert not faults
    assert all(url.startswith((home, "data:")) for url in requests)


def test_speaking_draws_the_spectrogram_and_captions_and_fires_a_typed_word(page, tmp_path):
    page.get_by_label("Wake word").fill("hi")
    page.get_by_role("button", name="Listen for it").click()
    expect(page.locator("#live-error")).to_contain_text("short")
    page.get_by_label("Wake word").fill("set a timer")
    page.keyboard.press("Enter")
    expect(page.locator("#partial")).not_to_be_empty()
    expect(page.locator("#lamp")).to_contain_text("Heard “set a timer”")
    page.screenshot(path=tmp_path / "speaking.png")
    assert page.locator("canvas").evaluate(BRIGHT_PIXELS) > 1000
    page.get_by_role("button", name="Stop listening").click()
    expect(page.locator("#finals")).to_contain_text("timer")
    expect(page.locator("#partial")).to_be_empty()


def test_a_file_gives_words_that_play_and_subtitles(page, tmp_path):
    page.evaluate(DROP, [list(b"not audio"), "<b>notes.txt"])
    expect(page.locator("#file-error")).to_contain_text("<b>notes.txt: ")
    page.locator("#file").set_input_files(EXAMPLE)
    alexa = page.locator(".word", has_text="Alexa")
    alexa.click()
    page.wait_for_function("() => player.currentTime > 3.6")
    assert 3.3 < page.evaluate("() => player.played.start(0)") < 3.8
    assert words(" ".join(page.locator(".word").all_inner_texts())) == EXAMPLE_TEXT
    page.screenshot(path=tmp_path / "file.png", full_page=True)
    with page.expect_download() as download:
        page.get_by_text("Download SRT").click()
    assert download.value.suggested_filename == "kitchen.srt"
    assert download.value.path().read_text().startswith("1\n00:00:00,")
