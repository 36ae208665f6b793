//! Functions that hand back each kind of WIT value.

use std::cell::Cell;

use crate::Component;
use crate::bindings::exports::local::demo::shapes::{Colour, Guest, GuestCounter, Line, Numbers, Shape, Style};

pub struct Counter(Cell<u32>);

impl GuestCounter for Counter {
    fn new() -> Self {
        Self(Cell::new(0))
    }

    fn next(&self) -> u32 {
        self.0.replace(self.0.get() + 1)
    }
}

impl Guest for Component {
    type Counter = Counter;

    fn reverse(Line { start, end }: Line) -> Line {
        Line { start: end, end: start }
    }

    fn pair((text, number): (String, u32)) -> (u32, String) {
        (number, text)
    }

    fn paint(shape: Shape, colour: Colour, style: Style) -> (Shape, Colour, Style) {
        (shape, colour, style)
    }

    fn misc(letter: char, bytes: Vec<u8>, yes: bool, names: Option<Vec<String>>) -> Vec<Option<String>> {
        vec![Some(letter.into()), String::from_utf8(bytes).ok(), Some(yes.to_string()), names.map(|it| it.join("+"))]
    }

    fn same(numbers: Numbers) -> Numbers {
        numbers
    }

    fn zeros(count: u32) -> Vec<u8> {
        vec![0; count as usize]
    }

    fn flip(value: Result<u8, String>) -> Result<String, u8> {
        value.map_or_else(Ok, Err)
    }
}
