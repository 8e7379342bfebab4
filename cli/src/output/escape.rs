//! Keeping other people's text from driving the terminal.

/// Control characters, and those that reorder or break the text around them.
fn is_active(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The text on one line, with active characters spelled out as in JSON.
pub fn inert(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\n' => shown.push_str("\\n"),
            '\r' => shown.push_str("\\r"),
            '\t' => shown.push_str("\\t"),
            _ if is_active(character) => {
                shown.push_str(&format!("\\u{:04x}", u32::from(character)))
            }
            _ => shown.push(character),
        }
    }
    shown
}

/// The same JSON value, on one line and inert. Line breaks and tabs can only stand between its
/// tokens, and other active characters only in its strings, where an escape means the same.
pub fn inert_json(json: &str) -> String {
    inert(&json.replace(['\n', '\r', '\t'], " "))
}

/// The start of a text, for a table's cell.
pub fn excerpt(text: &str) -> String {
    const LENGTH: usize = 48;
    let text = text.trim();
    match text.char_indices().nth(LENGTH) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    #[test]
    fn escape_sequences_and_direction_marks_are_spelled_out() {
        let text = "\u{1b}[2J\u{9b}1m\u{202e}é🙂\r\n";
        assert_eq!(inert(text), r"\u001b[2J\u009b1m\u202eé🙂\r\n");
    }

    #[test]
    fn inert_json_is_the_same_value_on_one_line() {
        let json = "{\r\n\t\"a\": \"\u{7f}\u{9b}\\n\u{2028}\"\n}";
        let shown = inert_json(json);
        assert!(!shown.contains(is_active));
        assert_eq!(shown.parse::<Value>().unwrap(), json.parse::<Value>().unwrap());
    }

    #[test]
    fn an_excerpt_ends_between_characters() {
        assert_eq!(excerpt(&"é".repeat(49)), "é".repeat(48) + "…");
    }
}
