//! How two outputs differ, field by field.

use guildhall_proto::workflow::FieldCorrection;
use guildhall_text::truncate;
use serde_json::Value;
use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

pub fn differences(before: &Value, after: &Value) -> Vec<FieldCorrection> {
    let mut fields = Vec::new();
    compare("", Some(before), Some(after), &mut fields);
    fields
}

/// Lists the fields that differ. Rows are lined up first, so that removing one does not shift the rest.
fn compare(pointer: &str, before: Option<&Value>, after: Option<&Value>, fields: &mut Vec<FieldCorrection>) {
    let child = |key: &str| format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"));
    match (before, after) {
        _ if before.map(canonical) == after.map(canonical) => {}
        (Some(Value::Array(before)), Some(Value::Array(after))) => {
            let [old, new] = [before, after].map(|rows| rows.iter().map(canonical).collect::<Vec<_>>());
            // Past the deadline the rows are still all compared, but fewer of them are lined up.
            let deadline = Some(std::time::Instant::now() + std::time::Duration::from_millis(50));
            let changes = capture_diff_slices_deadline(Algorithm::Myers, &old, &new, deadline)
                .into_iter()
                .map(|op| op.as_tag_tuple());
            for (_, old, new) in changes.filter(|(tag, ..)| *tag != DiffTag::Equal) {
                for offset in 0..old.len().max(new.len()) {
                    let (was, is) = (before[old.clone()].get(offset), after[new.clone()].get(offset));
                    let row = if was.is_some() { old.start } else { new.start } + offset;
                    compare(&child(&row.to_string()), was, is, fields);
                }
            }
        }
        (Some(Value::Object(_)) | None, Some(Value::Object(_)) | None) => {
            let keys = |value: Option<&Value>| {
                value.and_then(Value::as_object).into_iter().flat_map(|it| it.keys()).cloned().collect::<Vec<_>>()
            };
            let added = keys(after).into_iter().filter(|key| before.is_none_or(|before| before.get(key).is_none()));
            for key in keys(before).into_iter().chain(added) {
                compare(&child(&key), before.and_then(|it| it.get(&key)), after.and_then(|it| it.get(&key)), fields);
            }
        }
        _ => {
            let json = |value: Option<&Value>| truncate(&value.map(Value::to_string).unwrap_or_default(), 1000);
            fields.push(FieldCorrection {
                pointer: pointer.to_owned(),
                before_json: json(before),
                after_json: json(after),
            });
        }
    }
}

/// The same text for values that differ only in key order or Unicode form, which an editor may change unasked.
pub fn canonical(value: &Value) -> String {
    let mut value = value.clone();
    value.sort_all_objects();
    unicode_normalization::UnicodeNormalization::nfc(value.to_string().chars()).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn pointers(before: Value, after: Value) -> Vec<String> {
        differences(&before, &after).into_iter().map(|field| field.pointer).collect()
    }

    #[test]
    fn only_the_fields_that_a_person_changed_are_counted() {
        let row = |ticker, event| json!({"ticker": ticker, "event": event});
        let before = json!({"events": [row("A", "a"), row("B", "b"), row("C", "c")]});
        let edited = json!({"events": [row("A", "a"), row("B", "better"), {"event": "c", "ticker": "C"}]});
        assert_eq!(pointers(before.clone(), edited), ["/events/1/event"]);
        let shortened = json!({"events": [row("B", "b"), row("C", "c")]});
        assert_eq!(pointers(before, shortened), ["/events/0/ticker", "/events/0/event"]);
    }
}
