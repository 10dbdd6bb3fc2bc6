def test_files_that_only_commits_name_are_not_due_for_a_refresher(owner, repo, sync):
    repo.commit_many((f"Step {number}", {"src/a.py": str(number), "src/b.py": str(number)}) for number in range(4))
    sync()
    owner.says(*(f"Look at src/b.py, take {number}" for number in range(3)))
    assert [each["prompt"] for each in owner.review_due()["items"]] == ["src/b.py (path)?"]
