"""The comparison of numbers must be able to fail."""

import unittest

from figures import differences

HISTORY = "0 KSP Residual norm 2.5e+03\n1 KSP Residual norm {}\n2 KSP Residual norm {}\nerror {}\n"


def differing(*numbers, extra=""):
    return [line for line, _ in differences(extra + HISTORY.format(*numbers), HISTORY.format(1.25, 3e-6, 0.5), 1e-3)]


class Figures(unittest.TestCase):
    def test_rounding_passes(self):
        self.assertEqual(differing(1.2501, 9e-6, 0.5), [])

    def test_a_wrong_value_fails(self):
        self.assertEqual(differing(1.26, 3e-6, -0.5), [1, 3])

    def test_an_extra_line_hides_nothing(self):
        self.assertEqual(differing(1.25, 3e-6, 0.6, extra="type: other\n"), [3])


if __name__ == "__main__":
    unittest.main()
