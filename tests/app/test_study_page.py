from driving import checked, go, labelled, text, work
from participants import simulate

from explorer.study.answers import Answers
from explorer.study.known_studies import known_studies
from explorer.study.study import Study


def test_the_presentation_offers_its_exports(visit, tiny):
    app = visit(tiny, "study")
    assert len(app.get("download_button")) == 2
    checked(labelled(app.button, "Present").click().run())
    assert labelled(app.button, "Leave")


def test_a_study_is_designed_previewed_and_analysed(visit, tiny):
    assert "No study has been created" in text(visit(tiny, "study", view="results"))
    app = visit(tiny, "study", view="design")
    labelled(app.number_input, "Test trials").set_value(4)
    labelled(app.text_input, "Folder name").set_value("from the page")
    checked(app.run())
    work(tiny)
    checked(labelled(app.button, "Create study").click().run())
    assert "Nothing that you do here is recorded" in text(app)
    study = Study.open(known_studies(tiny)[0])
    assert (study.folder.name, study.config.test_trials) == ("from the page", 4)

    assert "Nobody has taken part" in text(go(app, "study", view="results"))
    assert not app.get("plotly_chart")
    for number in range(4):
        simulate(study, f"sim-{number}", lambda arm, item: True)
    assert "measured at the server" in text(checked(app.run()))
    assert len(app.get("plotly_chart")) == 1
    labelled(app.text_input, "Their ID or pseudonym").set_value("sim-1")
    checked(labelled(app.button, "Delete for good").click().run())
    assert len(Answers(study).everything()) == 3
