//! Reading a card of version 2.0 as Feishu does, with its documented refusals.

use serde_json::Value;

use super::user_of;
use crate::platforms::world::{Message, World};

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

/// Every element, with those inside columns.
fn elements(card: &Value) -> Vec<&Value> {
    let outer = list(&card["body"]["elements"]);
    let sets = outer.iter().filter(|it| it["tag"] == "column_set");
    outer
        .iter()
        .chain(sets.flat_map(|set| list(&set["columns"])).flat_map(|column| list(&column["elements"])))
        .collect()
}

/// Each button's label, and the value that a press sends.
fn buttons(card: &Value) -> Vec<(String, Value)> {
    let buttons = elements(card).into_iter().filter(|it| it["tag"] == "button");
    let value = |button: &Value| button.pointer("/behaviors/0/value").unwrap_or(&button["value"]).clone();
    buttons.map(|button| (text(&button["text"]["content"]), value(button))).collect()
}

pub fn markup(card: &Value) -> String {
    let words = |element: &Value| match element["tag"].as_str() {
        Some("markdown") => text(&element["content"]),
        Some("div") => text(&element["text"]["content"]),
        _ => String::new(),
    };
    elements(card).into_iter().map(words).collect()
}

/// Fills a message from its card. An error is the `ext` of the code 230099.
pub fn show(world: &mut World, bot: usize, card: &Value, sent: &mut Message) -> Result<(), String> {
    let known = ["markdown", "div", "table", "column_set", "button"];
    if card["schema"] != "2.0" {
        return Err("ErrCode: 200621; ErrMsg: parse card json err".to_owned());
    } else if let Some(other) = elements(card).into_iter().find(|it| !known.iter().any(|tag| it["tag"] == *tag)) {
        return Err(format!("ErrCode: 200861; ErrorValue: unsupported tag {}", other["tag"]));
    }
    sent.markup = markup(card);
    sent.text = sent.markup.clone();
    if elements(card).iter().any(|it| it["tag"] == "markdown") {
        sent.text = rendered(world, bot, &sent.markup)?;
    }
    sent.table.clear();
    if let Some(table) = elements(card).into_iter().find(|it| it["tag"] == "table") {
        let (columns, rows) = (list(&table["columns"]), list(&table["rows"]));
        let mut names = rows.iter().flat_map(|row| row.as_object().unwrap().keys());
        if names.any(|name| columns.iter().all(|column| column["name"] != **name)) {
            return Err("ErrCode: 200915; ErrMsg: table rows name is invalid".to_owned());
        }
        sent.table.push(columns.iter().map(|column| text(&column["display_name"])).collect());
        sent.table.extend(rows.iter().map(|row| columns.iter().map(|it| text(&row[text(&it["name"])])).collect()));
    }
    sent.buttons = buttons(card).into_iter().map(|(label, value)| (label, text(&value["command"]))).collect();
    // A client may still show a button that an edit has removed.
    for (_, value) in buttons(card) {
        sent.mark["values"][text(&value["command"])] = value.clone();
    }
    sent.mark["card"] = card.clone();
    Ok(())
}

/// Markdown with its entities undone, and with `<@id>` for each person.
fn rendered(world: &mut World, bot: usize, markdown: &str) -> Result<String, String> {
    let mut pieces = markdown.split("<at id=");
    let mut shown = pieces.next().unwrap().to_owned();
    for piece in pieces {
        let (id, rest) = piece.split_once("></at>").unwrap_or((piece, ""));
        if id == "all" {
            world.violations.push(format!("it pinged a crowd: {markdown}"));
        }
        // Neither a union id nor another app's open id will do.
        let invalid = "ErrCode: 100290; ErrMsg: There is an invalid user resource(at/person) in your card";
        shown += &format!("<@{}>{rest}", user_of(world, bot, id).ok_or(invalid)?);
    }
    if shown.split("![").skip(1).any(|rest| rest.split_once("](").is_some_and(|(_, key)| key.starts_with("http"))) {
        return Err("ErrCode: 200570; ErrMsg: card contains invalid image keys".to_owned());
    }
    Ok(shown.replace("<person id='", "<@").replace("'></person>", ">").replace("&#60;", "<"))
}
