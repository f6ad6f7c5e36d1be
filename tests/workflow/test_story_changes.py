import pytest
from command_line import attempt, gemv, table

from gemv_desktop.errors import UserError
from gemv_desktop.progress import Progress
from gemv_desktop.project.stories import load_stories, load_story, load_versions
from gemv_desktop.workflow import editing, scoring, writing

CHANGES = {
    "edit": lambda project, story: editing.edit_text(project, story, 1, "New words."),
    "version": lambda project, story: editing.use_version(
        project, story, 1, load_versions(project, story.paragraphs[1].id)[0]
    ),
    "approve": lambda project, story: editing.set_approved(project, story, [2, 3], True),
    "lock": lambda project, story: editing.set_locked(project, story, 1, True),
    "note": lambda project, story: editing.set_note(project, story, 1, "Too slow"),
    "aims": lambda project, story: editing.set_aims(project, story, 1, story.paragraphs[2].aims),
    "move": lambda project, story: editing.move(project, story, 1, 1),
    "split": lambda project, story: editing.split(project, story, 1, len("One sentence.")),
    "remove": lambda project, story: editing.remove_paragraph(project, story, 1),
    "remove story": editing.remove_story,
}


@pytest.mark.parametrize("name", CHANGES)
def test_every_change_can_be_undone_and_redone(name, written):
    editing.edit_text(written, load_story(written, 1), 1, "One sentence. And another.")
    editing.set_approved(written, load_story(written, 1), [1], True)
    before = load_story(written, 1)
    change = CHANGES[name](written, before)
    after = load_story(written, 1)
    assert after != before
    change.undo(written)
    assert load_story(written, 1) == before
    change.apply(written)
    assert load_story(written, 1) == after


def test_a_stale_write_is_kept_as_another_version(written):
    seen = load_story(written, 1)
    editing.edit_text(written, seen, 1, "Hers.")
    editing.edit_text(written, seen, 1, "His.")
    editing.set_approved(written, seen, [1], True)
    paragraph = load_story(written, 1).paragraphs[1]
    assert (paragraph.text, paragraph.approved) == ("Hers.", False)
    assert [own.text for own in load_versions(written, paragraph.id)] == [seen.texts[1], "Hers.", "His."]


def test_a_locked_paragraph_keeps_its_text(written):
    seen = load_story(written, 1)
    editing.set_locked(written, seen, 1, True)
    editing.edit_text(written, seen, 1, "Typed before the lock was seen.")
    with pytest.raises(UserError, match="locked"):
        editing.edit_text(written, load_story(written, 1), 1, "Typed after.")
    assert load_story(written, 1).texts == seen.texts


def test_a_story_from_elsewhere_is_assigned_by_its_topics(written, tmp_path):
    source = load_story(written, 1).paragraphs[3:0:-1]
    (tmp_path / "mine.txt").write_text("\n\n".join(own.text for own in source))
    assert gemv("add-story", written.path, tmp_path / "mine.txt", "--approve").startswith("story3 ")
    added = load_stories(written)[-1]
    assert added.is_approved and [own.aims for own in added.paragraphs] == [own.aims for own in source]


def test_a_story_without_targets_is_not_approved_and_so_blocks_no_export(written, tmp_path):
    (tmp_path / "mine.txt").write_text("It was so and it was not so.\n\nIt was so and it was not so.")
    status, _, err = attempt("add-story", written.path, tmp_path / "mine.txt", "--approve")
    assert status == 1 and "story3 is saved, but not approved" in err
    assert [row["status"] for row in table(written, "paragraphs") if row["story"] == "story3"] == ["draft"] * 2
    gemv("approve", written.path, "story1")
    assert gemv("export", written.path, tmp_path / "out").strip().endswith("story1.txt")


def test_a_story_without_targets_can_be_typed_in_and_rewritten(written, llm):
    story = editing.import_story(written, "virtual", "It was so and it was not so.\n\n" * 2, Progress())
    drive, effects = scoring.score_paragraph(written, story, 1, Progress())
    assert (len(drive), len(effects)) == (0, 8)
    rewrite = writing.rewrite_paragraph(written, story, 1, llm, Progress())
    assert load_story(written, story.id).texts == story.texts
    assert load_versions(written, story.paragraphs[1].id)[-1].text == rewrite.version.text != story.texts[1]


def test_a_change_made_elsewhere_is_not_overwritten(written):
    seen = load_story(written, 1)
    mine = editing.edit_text(written, seen, 1, "Mine.")
    editing.edit_text(written, load_story(written, 1), 1, "Theirs.")
    editing.set_note(written, load_story(written, 1), 1, "Their note")
    for stale in (lambda: mine.undo(written), lambda: editing.set_note(written, seen, 1, "My note")):
        with pytest.raises(UserError, match="changed elsewhere"):
            stale()
    paragraph = load_story(written, 1).paragraphs[1]
    assert (paragraph.text, paragraph.note) == ("Theirs.", "Their note")
