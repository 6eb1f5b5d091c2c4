//! Cuts XML into tags and text, and takes whatever is not a tag for text.
//!
//! An XML parser must stop at a bare `&` or `<`, and an HTML parser knows neither CDATA nor a `<link>` with content.

use html_escape::decode_html_entities;

/// Tags that style a title. Any other, such as `<Update>`, is part of it.
const STYLING: [&str; 14] =
    ["a", "b", "br", "code", "div", "em", "font", "i", "p", "span", "strong", "sub", "sup", "u"];

#[derive(Clone, Copy)]
pub enum Token<'a> {
    Open(Tag<'a>),
    Close(Tag<'a>),
    /// With its entities still in it.
    Text(&'a str),
    /// What a CDATA section holds.
    Literal(&'a str),
}

#[derive(Clone, Copy)]
pub struct Tag<'a> {
    pub name: &'a str,
    pub written: &'a str,
}

impl Tag<'_> {
    /// Whether it has this name, after any prefix.
    pub fn is(&self, local: &str) -> bool {
        self.name.rsplit(':').next().is_some_and(|name| name.eq_ignore_ascii_case(local))
    }

    pub fn prefix(&self) -> Option<&str> {
        Some(self.name.rsplit_once(':')?.0)
    }

    pub fn is_empty_element(&self) -> bool {
        self.written.ends_with("/>")
    }

    pub fn attribute(&self, name: &str) -> Option<String> {
        attribute(self.written.trim_end_matches('>'), name).map(|value| unescaped(value).trim().to_owned())
    }
}

pub fn tokens(mut rest: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    // An opening that is never closed is passed over, and its end is not looked for again.
    let mut sections = [("<![CDATA[", "]]>", true), ("<!--", "-->", true)];
    while !rest.is_empty() {
        if let Some((open, close, can_close)) = sections.iter_mut().find(|(open, ..)| rest.starts_with(open)) {
            rest = &rest[open.len()..];
            match can_close.then(|| rest.split_once(*close)).flatten() {
                Some((inside, after)) => {
                    tokens.extend((*close == "]]>").then_some(Token::Literal(inside)));
                    rest = after;
                }
                None => *can_close = false,
            }
            continue;
        }
        let next = rest.bytes().skip(1).position(|byte| byte == b'<').map_or(rest.len(), |at| at + 1);
        let (token, length) = tag(&rest[..next]).unwrap_or((Token::Text(&rest[..next]), next));
        tokens.push(token);
        rest = &rest[length..];
    }
    tokens
}

/// The tag that a text begins with, and its length.
fn tag(text: &str) -> Option<(Token<'_>, usize)> {
    let inside = text.strip_prefix('<')?;
    let named = inside.strip_prefix('/').unwrap_or(inside);
    let name = &named[..named.find(|c: char| !c.is_ascii_alphanumeric() && !":_-.".contains(c))?];
    let is_name = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && named[name.len()..].starts_with(|c: char| c.is_whitespace() || "/>".contains(c));
    let mut is_quoted = false;
    let outside_quotes = text.find(|c| {
        is_quoted ^= c == '"';
        c == '>' && !is_quoted
    });
    let length = outside_quotes.or_else(|| text.find('>')).filter(|_| is_name)? + 1;
    let tag = Tag { name, written: &text[..length] };
    Some((if named.len() < inside.len() { Token::Close(tag) } else { Token::Open(tag) }, length))
}

/// The value in `name="value"`, with either quotation mark or none.
pub fn attribute<'a>(attributes: &'a str, name: &str) -> Option<&'a str> {
    attributes.match_indices('=').find_map(|(at, _)| {
        let before = attributes[..at].trim_end();
        let (others, written) = before.split_at_checked(before.len().checked_sub(name.len())?)?;
        if !written.eq_ignore_ascii_case(name) || others.ends_with(|c: char| !c.is_whitespace()) {
            return None;
        }
        let value = attributes[at + 1..].trim_start();
        match value.chars().next()? {
            quote @ ('"' | '\'') => value[1..].split(quote).next(),
            _ => value.split_whitespace().next(),
        }
    })
}

/// What an element holds: its text with entities read, and any tags in it as they are written.
pub fn content(tokens: &[Token]) -> String {
    let mut content = String::new();
    for token in tokens {
        match token {
            Token::Open(tag) | Token::Close(tag) => content.push_str(tag.written),
            Token::Text(text) => content.push_str(&unescaped(text)),
            Token::Literal(text) => content.push_str(text),
        }
    }
    content
}

/// One `&` at a time, because the decoder takes all from a bare one to the next `;` for one unknown entity.
pub fn unescaped(text: &str) -> String {
    let (mut plain, mut start) = (String::with_capacity(text.len()), 0);
    for end in text.match_indices('&').map(|(at, _)| at).chain([text.len()]) {
        let piece = decode_html_entities(&text[start..end]);
        // The decoder leaves a reference to a control character as it is written.
        let number = piece.strip_prefix("&#").and_then(|rest| rest.split_once(';'));
        let control =
            number.filter(|(digits, _)| digits.trim_start_matches('x').bytes().all(|it| it.is_ascii_hexdigit()));
        plain.push_str(control.map_or(&piece, |(_, after)| after));
        start = end;
    }
    plain
}

/// A title as a reader shows it. Many are HTML, whatever they declare.
pub fn without_styling(html: &str) -> String {
    let shown = |token| match token {
        Token::Open(tag) if tag.is("br") => Some(Token::Text(" ")),
        Token::Open(tag) | Token::Close(tag) if STYLING.iter().any(|name| tag.is(name)) => {
            // "<A new hope>" has words where a tag has attributes.
            (tag.written.trim_end_matches([' ', '/', '>']).contains(' ') && !tag.written.contains('=')).then_some(token)
        }
        _ => Some(token),
    };
    content(&tokens(html).into_iter().filter_map(shown).collect::<Vec<_>>())
}
