//! A streamed response: a turn's news as the events that clients expect, in the order that they require.

use axum::response::sse::Event;
use guildhall_proto::common::{TurnEvent, turn_event::News};
use serde_json::{Value, json};
use tonic::Status;

use super::object::{Head, part};
use crate::http_error::HttpError;

pub struct Events {
    head: Head,
    /// The items that are complete.
    output: Vec<Value>,
    /// The text of the item that is being written.
    open: Option<String>,
    sent: u64,
    ready: Vec<Event>,
}

impl Events {
    pub fn new(head: Head) -> Self {
        Self { head, output: Vec::new(), open: None, sent: 0, ready: Vec::new() }
    }

    pub fn opening(&mut self) -> Vec<Event> {
        for kind in ["response.created", "response.in_progress"] {
            self.send(kind, json!({ "response": self.head.in_progress() }));
        }
        std::mem::take(&mut self.ready)
    }

    pub fn of(&mut self, piece: Result<TurnEvent, Status>) -> Vec<Event> {
        match piece.map(|event| event.news) {
            Ok(Some(News::TextDelta(text))) => self.write(&text),
            // What the model said before a tool call is an item of its own, so the last item is the reply. Clients join
            // the items' texts with nothing between them.
            Ok(Some(News::PreviewVoid(_))) if self.open.is_some() => {
                self.write("\n\n");
                self.close();
            }
            Ok(Some(News::Result(result))) => match HttpError::check(result) {
                Ok(result) => {
                    self.begin();
                    self.close();
                    let output = std::mem::take(&mut self.output);
                    self.send("response.completed", json!({ "response": self.head.completed(&result, output) }));
                }
                Err(error) => self.fail(&error),
            },
            Ok(_) => {}
            Err(status) => self.fail(&status.into()),
        }
        std::mem::take(&mut self.ready)
    }

    fn begin(&mut self) {
        if self.open.is_none() {
            let position = self.output.len();
            let item = self.head.item(position, None);
            self.send("response.output_item.added", json!({ "output_index": position, "item": item }));
            self.send_of_part("response.content_part.added", json!({ "part": part("") }));
            self.open = Some(String::new());
        }
    }

    fn write(&mut self, text: &str) {
        self.begin();
        self.open.get_or_insert_default().push_str(text);
        self.send_of_part("response.output_text.delta", json!({ "delta": text, "logprobs": [] }));
    }

    fn close(&mut self) {
        let Some(text) = self.open.take() else { return };
        self.send_of_part("response.output_text.done", json!({ "text": text, "logprobs": [] }));
        self.send_of_part("response.content_part.done", json!({ "part": part(&text) }));
        let position = self.output.len();
        let item = self.head.item(position, Some(&text));
        self.send("response.output_item.done", json!({ "output_index": position, "item": item }));
        self.output.push(item);
    }

    /// The official client raises only for an `error` event that nests the error. Others read its own fields, or wait
    /// for `response.failed`.
    fn fail(&mut self, error: &HttpError) {
        let nested = error.body()["error"].take();
        let fields = json!({ "code": nested["code"], "message": nested["message"], "param": null, "error": nested });
        self.send("error", fields);
        let output = std::mem::take(&mut self.output);
        self.send("response.failed", json!({ "response": self.head.failed(error, output) }));
    }

    fn send_of_part(&mut self, kind: &str, mut fields: Value) {
        fields["item_id"] = self.head.item_id(self.output.len()).into();
        fields["output_index"] = self.output.len().into();
        fields["content_index"] = 0.into();
        self.send(kind, fields);
    }

    fn send(&mut self, kind: &str, mut fields: Value) {
        fields["type"] = kind.into();
        fields["sequence_number"] = self.sent.into();
        self.sent += 1;
        self.ready.push(Event::default().event(kind).data(fields.to_string()));
    }
}
