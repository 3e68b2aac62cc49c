//! Keeps a user's text from acting as anything but text.

/// Whether a character would break a line, steer a terminal or change the direction of writing.
pub fn steers(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Escapes each character that [steers].
pub fn plain_text(text: &str) -> String {
    let escape = |c: char| if steers(c) { c.escape_default().to_string() } else { c.into() };
    text.chars().map(escape).collect()
}
