//! Bounds how deep a model nests before it is read, since each level takes far more stack than one of plain JSON.

use crate::engine::MAX_DEPTH;
use crate::{Problem, SourceFile};

pub(crate) fn check_nesting(file: &SourceFile) -> Result<(), Problem> {
    let (mut depth, mut line, mut is_in_text) = (0_usize, 1, false);
    let mut bytes = file.text.bytes();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\n' => line += 1,
            b'"' => is_in_text = !is_in_text,
            b'\\' => drop(bytes.next()),
            b'[' | b'{' if !is_in_text => depth += 1,
            b']' | b'}' if !is_in_text => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > MAX_DEPTH {
            let message = format!("The model nests past the recursion limit of {MAX_DEPTH} levels.");
            return Err(Problem::error(&file.path, line, message, "Flatten it."));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::outcome::fixtures::load;

    #[test]
    fn a_model_loads_up_to_its_deepest_nesting_and_brackets_in_text_do_not_count() {
        let is_too_deep = |layers| {
            let job = (0..layers).fold(json!({ "name": "\"[".repeat(200) }), |inner, _| json!({ "job": inner }));
            let problems = load(&json!({ "slices": [{ "name": "a", "command": job }] }), &[]).problems;
            problems.iter().any(|problem| problem.message.contains("64 levels"))
        };
        assert_eq!([60, 61, 120].map(is_too_deep), [false, true, true]);
    }
}
