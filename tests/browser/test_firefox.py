"""The main journey in the system's Firefox, which Playwright cannot drive but Marionette can."""

import shutil

from marionette_driver import By, Wait, keys
from marionette_driver.marionette import Marionette
from support import free_port, require


def test_guess_reveal_back_pick_an_image_and_move_k(address, tmp_path):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    require(program, "install Firefox")
    log = str(tmp_path / "firefox.log")
    firefox = Marionette(
        bin=program, port=free_port(), headless=True, gecko_log=log, workspace=str(tmp_path)
    )

    def found(selector):
        return Wait(firefox, timeout=120).until(
            lambda _: firefox.find_elements(By.CSS_SELECTOR, selector)
        )[0]

    try:
        firefox.start_session()
        firefox.set_window_rect(width=1440, height=1000)
        firefox.navigate(address)
        found("input[name=guess]").click()
        found(".surf-primary").click()
        assert found(".surf-answer h2").text == "The model said Airplane"
        firefox.execute_script("history.back()")
        assert found(".surf-answer:empty + * input:checked").get_attribute("value") == "1"

        firefox.navigate(f"{address}/images")
        tile = found(".surf-thumbnail:nth-child(3)")
        tile.click()
        assert (
            found(f'.surf-card[data-image="{tile.get_attribute("data-image")}"] .surf-track').rect[
                "width"
            ]
            > 60
        )

        firefox.navigate(f"{address}/parsimony")
        found(".surf-plot .scatterlayer")
        found("[role=slider]").send_keys(keys.Keys.ARROW_RIGHT)
        found('.surf-card[data-k="6"]')
        assert firefox.get_url().endswith("k=6")
    finally:
        firefox.cleanup()
