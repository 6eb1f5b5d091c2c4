//! The card that a post is. Other messages can be edited only 20 times, have no buttons, and have their links fetched.

use guildhall_config::platforms::feishu::DESCRIPTOR;
use guildhall_proto::common::{Address, Button};
use guildhall_proto::gateway::{PostPart, TableRow};
use guildhall_text::{excerpt, truncate};
use serde_json::{Value, json};

const LABEL_CHARS: usize = 100;
const MAX_BUTTONS: usize = 20;
const SUMMARY_CHARS: usize = 60;
const ROWS_ON_A_PAGE: usize = 10;

/// The forms that a part can be sent in, best first. Each is for when Feishu refuses the one before it.
pub fn forms(address: &Address, part: &PostPart, markup: &str, buttons: &[Button]) -> Vec<String> {
    let markdown = json!({ "tag": "markdown", "content": markup });
    let plain = json!({ "tag": "div", "text": { "tag": "plain_text", "content": part.plain } });
    let card = |body: Value| {
        let elements: Vec<Value> = [body].into_iter().chain(row_of(buttons, address)).collect();
        // The summary is what a notification and the list of chats show.
        let summary = json!({ "content": excerpt(&part.plain, SUMMARY_CHARS) });
        // A button says where it is, which would be untrue of a forwarded one.
        let config = json!({ "update_multi": true, "enable_forward": buttons.is_empty(), "summary": summary });
        json!({ "schema": "2.0", "config": config, "body": { "elements": elements } }).to_string()
    };
    table(&part.table).into_iter().chain([markdown, plain]).map(card).collect()
}

fn table(rows: &[TableRow]) -> Option<Value> {
    let (head, rows) = rows.split_first()?;
    let column =
        |(position, title)| json!({ "name": format!("c{position}"), "display_name": title, "data_type": "text" });
    let row = |row: &TableRow| -> Value {
        row.cells.iter().enumerate().map(|(position, cell)| (format!("c{position}"), cell.as_str())).collect()
    };
    Some(json!({
        "tag": "table", "page_size": ROWS_ON_A_PAGE, "row_height": "auto",
        "columns": head.cells.iter().enumerate().map(column).collect::<Value>(),
        "rows": rows.iter().map(row).collect::<Value>(),
    }))
}

fn row_of(buttons: &[Button], address: &Address) -> Option<Value> {
    let is_private = (DESCRIPTOR.is_private_chat)(&address.conversation_id);
    let column = |button: &Button| {
        let value = json!({ "command": button.command, "private": is_private, "topic": address.thread_id });
        let label = json!({ "tag": "plain_text", "content": truncate(button.label.trim(), LABEL_CHARS) });
        let button = json!({ "tag": "button", "text": label, "behaviors": [{ "type": "callback", "value": value }] });
        json!({ "tag": "column", "width": "auto", "elements": [button] })
    };
    let columns: Vec<Value> = buttons.iter().take(MAX_BUTTONS).map(column).collect();
    (!columns.is_empty()).then(|| json!({ "tag": "column_set", "flex_mode": "flow", "columns": columns }))
}
