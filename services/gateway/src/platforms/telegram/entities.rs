//! A text's formatting, written as Markdown. Telegram gives it apart from the text, placed in UTF-16 units.

use std::ops::Range;

use serde_json::Value;

use crate::channels::json::Lenient;

pub struct Entity<'a> {
    pub kind: &'a str,
    pub range: Range<usize>,
    pub fields: &'a Value,
}

impl Entity<'_> {
    pub fn is_quotation(&self) -> bool {
        self.kind.ends_with("blockquote")
    }
}

/// A message's text or caption.
pub struct Formatted<'a> {
    pub text: &'a str,
    units: Vec<u16>,
    /// An outer one comes before those inside it.
    pub entities: Vec<Entity<'a>>,
}

impl<'a> Formatted<'a> {
    pub fn of(message: &'a Value) -> Self {
        let text = message.first_text(&["text", "caption"]);
        let units: Vec<u16> = text.encode_utf16().collect();
        let entity = |fields: &'a Value| {
            let number = |name| fields[name].as_u64().map_or(0, |number| number.min(units.len() as u64) as usize);
            let range = number("offset")..units.len().min(number("offset") + number("length"));
            Entity { kind: fields["type"].text(), range, fields }
        };
        let all = message["entities"].items().iter().chain(message["caption_entities"].items());
        let mut entities: Vec<Entity> = all.map(entity).filter(|entity| !entity.range.is_empty()).collect();
        entities.sort_by_key(|it| (it.range.start, std::cmp::Reverse(it.range.end), !it.is_quotation()));
        Self { text, units, entities }
    }

    pub fn slice(&self, range: Range<usize>) -> String {
        String::from_utf16_lossy(self.units.get(range).unwrap_or_default())
    }

    pub fn is_quoted(&self, position: usize) -> bool {
        self.entities.iter().any(|entity| entity.is_quotation() && entity.range.contains(&position))
    }

    /// With `quotations_only`, all else stays as it was typed.
    pub fn markdown(&self, quotations_only: bool) -> String {
        let kept = self.entities.iter().filter(|entity| entity.is_quotation() || !quotations_only);
        let mut edges: Vec<(usize, bool, isize, &Entity)> = Vec::new();
        for (entity, order) in kept.zip(0..) {
            edges.extend([(entity.range.start, true, order, entity), (entity.range.end, false, -order, entity)]);
        }
        edges.sort_by_key(|&(position, opens, order, _)| (position, opens, order));
        let (mut text, mut done, mut in_quotation) = (String::new(), 0, false);
        for (position, opens, _, entity) in edges {
            let (opening, closing) = marks(entity.kind, entity.fields);
            let piece = self.slice(done..position) + if opens { &opening } else { &closing };
            text += &if in_quotation { piece.replace('\n', "\n> ") } else { piece };
            done = position;
            if entity.is_quotation() {
                in_quotation = opens;
                let ends_line = if opens {
                    text.is_empty() || text.ends_with('\n')
                } else {
                    self.units.get(position).is_none_or(|next| *next == u16::from(b'\n'))
                };
                text.extend([if ends_line { "" } else { "\n" }, if opens { "> " } else { "" }]);
            }
        }
        text + &self.slice(done..self.units.len())
    }
}

/// What goes before and after a piece of text of this kind, in a plain message or a rich one.
pub fn marks(kind: &str, fields: &Value) -> (String, String) {
    let both = |mark: &str| (mark.to_owned(), mark.to_owned());
    match kind {
        "bold" => both("**"),
        "italic" => both("_"),
        "underline" => both("__"),
        "strikethrough" => both("~~"),
        "spoiler" => both("||"),
        "marked" => both("=="),
        "code" => both("`"),
        "pre" => (format!("```{}\n", fields["language"].text()), "\n```".to_owned()),
        "text_link" | "url" if fields["url"].is_string() => ("[".to_owned(), format!("]({})", fields["url"].text())),
        "date_time" => match fields["unix_time"].as_i64().map(jiff::Timestamp::from_second) {
            Some(Ok(time)) => (String::new(), format!(" ({time})")),
            _ => both(""),
        },
        _ => both(""),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(text: &str, entities: &[(&str, usize, usize)]) -> String {
        let entity = |(kind, offset, length): &(&str, usize, usize)| json!({ "type": kind, "offset": offset, "length": length, "url": "https://e.com" });
        Formatted::of(&json!({ "text": text, "entities": entities.iter().map(entity).collect::<Value>() }))
            .markdown(false)
    }

    #[test]
    fn each_line_of_a_block_is_marked_and_the_senders_own_words_are_not() {
        let blocks = [("blockquote", 5, 16), ("expandable_blockquote", 90, 9)];
        assert_eq!(read("😀 봐 /approve 4F7K\n지금 맞아?", &blocks), "😀 봐 \n> /approve 4F7K\n> 지금\n 맞아?");
    }

    #[test]
    fn nested_formatting_and_hidden_links_are_kept() {
        let entities = [("text_link", 3, 2), ("bold", 3, 5), ("strikethrough", 6, 2), ("of_tomorrow", 0, 2)];
        assert_eq!(read("😀 문서 취소", &entities), "😀 **[문서](https://e.com) ~~취소~~**");
    }
}
