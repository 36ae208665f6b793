//! Components put together byte by byte, for exports that no toolchain would emit. They compile in an instant.

use serde_json::Value;

const STRING: u8 = 0x73;
const U32: u8 = 0x79;
const U8: u8 = 0x7d;
/// The core functions, by their index in the component.
const CONSTANT: u8 = 1;
const ECHO: u8 = 2;
const LIST: u8 = 3;
const CALL: u8 = 4;

/// Plain functions that all return `value`. A name is `FUNCTION` or `INTERFACE#FUNCTION`.
pub fn returning(value: u32, names: &[&str]) -> Vec<u8> {
    let mut wasm = start(value, "");
    wasm.extend(section(7, &[function(&[], U32)]));
    wasm.extend(section(8, &[lift(CONSTANT, 0)]));
    let (mut interfaces, mut exports) = (Vec::new(), Vec::new());
    for name in names {
        if let Some((interface, function)) = name.split_once('#') {
            exports.push(export_interface(interface, interfaces.len() as u8));
            interfaces.push(interface_of(&[function]));
        } else {
            exports.push(export_function(name));
        }
    }
    [wasm, section(5, &interfaces), section(11, &exports)].concat()
}

/// `same: func(value: map<string, u32>) -> map<string, u32>`
pub fn echoing_a_map() -> Vec<u8> {
    let types = section(7, &[vec![0x63, STRING, U32], function(&[("value", 0)], 0)]);
    [start(0, ""), types, section(8, &[lift(ECHO, 1)]), section(11, &[export_function("same")])].concat()
}

/// `nested: func() -> tuple<tuple<...<u8>>>`, with 7 at the heart of it.
pub fn returning_nested_tuples(depth: u8) -> Vec<u8> {
    let mut types: Vec<_> = (0..depth).map(|level| vec![0x6f, 1, level.checked_sub(1).unwrap_or(U8)]).collect();
    types.push(function(&[], depth - 1));
    let lifted = section(8, &[lift(CONSTANT, depth)]);
    [start(7, ""), section(7, &types), lifted, section(11, &[export_function("nested")])].concat()
}

/// A connector that lists exactly these tools, each of which returns its arguments.
pub fn listing(tools: Value) -> Vec<u8> {
    let listing = serde_json::json!({ "version": 1, "kind": "connector", "tools": tools }).to_string();
    let result = vec![0x6a, 1, STRING, 1, STRING];
    let types = [result, function(&[], STRING), function(&[("name", STRING), ("arguments", STRING)], 0)];
    let sections = [
        section(7, &types),
        section(8, &[lift(LIST, 1), lift(CALL, 2)]),
        section(5, &[interface_of(&["list", "call"])]),
        section(11, &[export_interface("stagehost:component/tools@1.0.0", 0)]),
    ];
    [start(0, &listing), sections.concat()].concat()
}

/// As [`returning`], with a second core instance that has a table of this many elements.
pub fn with_a_table(elements: u32, names: &[&str]) -> Vec<u8> {
    let module = [b"\0asm\x01\0\0\0".to_vec(), section(4, &[[&[0x70, 0][..], &padded(elements)].concat()])].concat();
    [returning(1, names), vec![1], sized(&module), section(2, &[vec![0, 1, 0]])].concat()
}

pub fn with_custom_section(wasm: &[u8], name: &str, content: &[u8]) -> Vec<u8> {
    [wasm, &[0], &sized(&[&sized(name.as_bytes()), content].concat())].concat()
}

/// The core module and its instance, with its memory and functions in reach.
fn start(constant: u32, listing: &str) -> Vec<u8> {
    let exported = ["realloc", "constant", "echo", "list", "call"];
    let number = |value: u32| [&[0x41][..], &padded(value)].concat();
    let store = |address: u32, local: u8| [number(address), vec![0x20, local, 0x36, 2, 0]].concat();
    // Each allocation is a new page, which is enough for these tests.
    let allocate = [number(1), vec![0x40, 0], number(16), vec![0x74]].concat();
    let echo = [store(12, 0), store(16, 1), number(12)].concat();
    // The address 8 holds zero, which is `ok`.
    let call = [store(12, 2), store(16, 3), number(8)].concat();
    let bodies = [allocate, number(constant), echo, number(0), call];
    let signature = |parameters: usize| [&[0x60][..], &sized(&vec![0x7f; parameters]), &[1, 0x7f]].concat();
    let mut exports = vec![[sized(b"memory"), vec![2, 0]].concat()];
    exports.extend((0..).zip(exported).map(|(index, name)| [sized(name.as_bytes()), vec![0, index]].concat()));
    let data = [&32_u32.to_le_bytes()[..], &(listing.len() as u32).to_le_bytes(), &[0; 24], listing.as_bytes()];
    let module = [
        b"\0asm\x01\0\0\0".to_vec(),
        section(1, &[4, 0, 2, 0, 4].map(signature)),
        section(3, &[0, 1, 2, 3, 4].map(|index| vec![index])),
        section(5, &[[&[0][..], &padded(1 + (32 + listing.len() as u32) / 65_536)].concat()]),
        section(7, &exports),
        section(10, &bodies.map(|body| sized(&[&[0][..], &body, &[0x0b]].concat()))),
        section(11, &[[vec![0], number(0), vec![0x0b], sized(&data.concat())].concat()]),
    ];
    let alias = |sort: u8, name: &str| [vec![0, sort, 1, 0], sized(name.as_bytes())].concat();
    let aliases: Vec<_> = exported.iter().map(|name| alias(0, name)).chain([alias(2, "memory")]).collect();
    [b"\0asm\x0d\0\x01\0\x01".to_vec(), sized(&module.concat()), section(2, &[vec![0, 0, 0]]), section(6, &aliases)]
        .concat()
}

fn function(parameters: &[(&str, u8)], result: u8) -> Vec<u8> {
    let parameters: Vec<_> =
        parameters.iter().map(|(name, kind)| [sized(name.as_bytes()), vec![*kind]].concat()).collect();
    [vec![0x40], vector(&parameters), vec![0, result]].concat()
}

/// With the memory and `realloc` as its options.
fn lift(core_function: u8, signature: u8) -> Vec<u8> {
    vec![0, 0, core_function, 2, 3, 0, 4, 0, signature]
}

/// Of the lifted functions, in their order.
fn interface_of(names: &[&str]) -> Vec<u8> {
    let functions = (0..).zip(names).map(|(index, name)| [vec![0], sized(name.as_bytes()), vec![1, index]].concat());
    [vec![1], vector(&functions.collect::<Vec<_>>())].concat()
}

/// Of the first lifted function.
fn export_function(name: &str) -> Vec<u8> {
    [vec![0], sized(name.as_bytes()), vec![1, 0, 0]].concat()
}

fn export_interface(name: &str, index: u8) -> Vec<u8> {
    [vec![0], sized(name.as_bytes()), vec![5, index, 0]].concat()
}

fn section(id: u8, items: &[Vec<u8>]) -> Vec<u8> {
    [vec![id], sized(&vector(items))].concat()
}

fn vector(items: &[Vec<u8>]) -> Vec<u8> {
    [padded(items.len() as u32).to_vec(), items.concat()].concat()
}

fn sized(bytes: &[u8]) -> Vec<u8> {
    [&padded(bytes.len() as u32), bytes].concat()
}

/// LEB128 at its full width, in which signed and unsigned numbers look alike.
fn padded(number: u32) -> [u8; 5] {
    [0, 7, 14, 21, 28].map(|shift| (number >> shift) as u8 & 0x7f | if shift < 28 { 0x80 } else { 0 })
}
