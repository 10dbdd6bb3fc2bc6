from remora.projects.banks import alias_bank, open_bank
from remora.projects.finding import USER_WIDE, named, project_for


def test_a_new_bank_is_a_project_of_its_name(app):
    project = open_bank(app, "Team notes", "owner")
    assert open_bank(app, "Team notes", "owner") == project == named(app, "team notes")


def test_a_repositorys_bank_is_that_folders_project_even_after_a_namesake_appears(app, workspace, tmp_path):
    project = project_for(app, workspace)
    assert open_bank(app, "coding-agent::shop", "owner") == project
    project_for(app, str(tmp_path / "elsewhere" / "shop"))
    assert open_bank(app, "coding-agent::shop", "owner") == project


def test_a_name_that_two_projects_have_is_neither(app, workspace, tmp_path):
    both = {project_for(app, workspace), project_for(app, str(tmp_path / "elsewhere" / "shop"))}
    project = open_bank(app, "shop", "owner")
    assert project not in both
    assert open_bank(app, "shop", "owner") == project


def test_no_bank_is_the_user_wide_scope(app):
    assert open_bank(app, "User", "owner") == open_bank(app, "user", "owner") != USER_WIDE


def test_another_projects_name_is_not_taken_as_an_alias(app, workspace):
    shop, notes = project_for(app, workspace), open_bank(app, "notes", "owner")
    with app.db.write() as connection:
        assert not alias_bank(connection, "shop", notes, "owner")
        assert not alias_bank(connection, "notes", shop, "owner")
        assert alias_bank(connection, "store", shop, "owner")
