"""The open questions, each as JSON."""

from pipeline_assets.storage.connection import Warehouse


def read_open_questions(warehouse: Warehouse) -> list[tuple[str, str]]:
    """Each with its feed."""
    return warehouse.tuples("select feed, question from state.questions")


def save_open_questions(warehouse: Warehouse, feed: str, questions: list[str]) -> None:
    warehouse.execute("delete from state.questions where feed = ?", feed)
    warehouse.insert("state.questions", ({"feed": feed, "question": question} for question in questions))
