import unittest
from unittest.mock import patch

from stagehost import ToolError
from tools import count_visit, greet


class ToolsTest(unittest.TestCase):
    def test_greets_by_name(self) -> None:
        self.assertEqual(greet(" Ada "), {"greeting": "Hello, Ada!"})

    def test_a_blank_name_is_refused(self) -> None:
        with self.assertRaisesRegex(ToolError, "blank"):
            greet(" ")

    def test_a_visit_adds_to_the_stored_total(self) -> None:
        with patch("stagehost.store.get", return_value=2), patch("stagehost.store.put") as put:
            self.assertEqual(count_visit("home"), {"visits": 3})
        put.assert_called_once_with("visits/home", 3)
