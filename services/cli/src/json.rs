//! What `--json` prints of a proto message.
//!
//! A command lists the fields that it prints with [`shapes!`], so a field that a message gains later changes no
//! documented shape. Values are converted here, by the message's descriptor:
//!
//! | Proto | JSON |
//! |---|---|
//! | an enum | its word: `SUBMISSION_STAGE_IN_REVIEW` is `"in_review"` |
//! | a time | RFC 3339, to the second; `""` when it is not set |
//! | an `optional` number that is not set | `null` |
//! | a message that is not set | that message with nothing set |

use std::sync::LazyLock;

use guildhall_proto::Timestamp;
use prost::Message;
use prost_reflect::{DescriptorPool, DynamicMessage, EnumDescriptor, Kind, MessageDescriptor, ReflectMessage};
use serde::Serialize;
use serde_json::{Value, json};

use crate::output;

static DESCRIPTORS: LazyLock<DescriptorPool> =
    LazyLock::new(|| DescriptorPool::decode(guildhall_proto::DESCRIPTORS).unwrap_or_default());

/// Defines functions from a message to its JSON, each with a test that its fields exist. Keys are printed in camel case.
///
/// ```text
/// shapes! {
///     fn run_json(workflow::Run) {
///         id,                                // the field of that name
///         retries: measures.retries,         // another field, at any depth
///         usd: measures.micro_usd in dollars,
///         ended: end_time or null,           // what to print when it is empty, zero or not set
///         gaps { source, reason },           // a message, or each of a list
///         correction => correction_json,     // the same, through a function; `self` is the whole message
///     }
/// }
/// ```
macro_rules! shapes {
    ($($(#[$doc:meta])* $visibility:vis fn $name:ident($package:ident::$message:ident) { $($fields:tt)* })*) => {$(
        $(#[$doc])*
        $visibility fn $name(message: &guildhall_proto::$package::$message) -> serde_json::Value {
            let name = concat!("guildhall.", stringify!($package), ".v1.", stringify!($message));
            $crate::json::convert(message, name, &$crate::json::fields!($($fields)*))
        }

        #[cfg(test)]
        mod $name {
            #[test]
            fn every_field_exists() {
                assert!(super::$name(&Default::default()).is_object());
            }
        }
    )*};
}

macro_rules! fields {
    ($(
        $key:ident $(: $($path:ident).+)? $(in $unit:ident)? $(or $fallback:tt)?
        $({ $($inner:tt)* })? $(=> $function:expr)?
    ),* $(,)?) => {
        [$(
            $crate::json::Field::new(stringify!($key), &[$($(stringify!($path)),+)?])
                $(.$unit())?
                $(.or(serde_json::json!($fallback)))?
                $(.with_fields($crate::json::fields!($($inner)*)))?
                $(.through($function))?
        ),*]
    };
}

pub(crate) use {fields, shapes};

/// One key of the JSON, and where its value comes from.
pub struct Field {
    key: String,
    /// Field names, from the outermost. It is empty for the message itself.
    path: Vec<&'static str>,
    fallback: Option<Value>,
    form: Form,
}

enum Form {
    Plain,
    Dollars,
    Fields(Vec<Field>),
    Function(Box<dyn Fn(&DynamicMessage) -> Value>),
}

impl Field {
    pub fn new(name: &'static str, path: &[&'static str]) -> Self {
        let path = match path {
            [] => vec![name],
            ["self"] => Vec::new(),
            path => path.to_vec(),
        };
        Self { key: camel_case(name), path, fallback: None, form: Form::Plain }
    }

    /// The field counts millionths of a dollar.
    pub fn dollars(self) -> Self {
        Self { form: Form::Dollars, ..self }
    }

    pub fn or(self, fallback: Value) -> Self {
        Self { fallback: Some(fallback), ..self }
    }

    pub fn with_fields(self, fields: impl Into<Vec<Self>>) -> Self {
        Self { form: Form::Fields(fields.into()), ..self }
    }

    pub fn through<M: Message + Default, S: Serialize>(self, function: impl Fn(&M) -> S + 'static) -> Self {
        let typed = move |message: &DynamicMessage| {
            let (taken, given) = (std::any::type_name::<M>(), message.descriptor());
            debug_assert!(taken.ends_with(given.name()), "a function of {taken} is given {}", given.name());
            json!(function(&message.transcode_to().unwrap_or_default()))
        };
        Self { form: Form::Function(Box::new(typed)), ..self }
    }

    /// Follows what is left of the path.
    fn read(&self, message: &DynamicMessage, path: &[&str]) -> Value {
        let Some((name, rest)) = path.split_first() else { return self.of_message(message) };
        let Some(field) = message.descriptor().get_field_by_name(name) else { return Value::Null };
        if !message.has_field(&field) {
            match (&self.fallback, field.kind()) {
                (Some(fallback), _) => return fallback.clone(),
                (None, Kind::Message(kind)) if is_time(&kind) => return "".into(),
                (None, Kind::Message(_)) => {}
                (None, _) if field.supports_presence() => return Value::Null,
                (None, _) => {}
            }
        }
        self.of_value(&message.get_field(&field), &field.kind(), rest)
    }

    fn of_value(&self, value: &prost_reflect::Value, kind: &Kind, rest: &[&str]) -> Value {
        use prost_reflect::Value::{Bool, Bytes, EnumNumber, F32, F64, I32, I64, List, Map, Message, String, U32, U64};
        match value {
            List(items) => items.iter().map(|item| self.of_value(item, kind, rest)).collect(),
            Message(inner) => self.read(inner, rest),
            EnumNumber(number) => json!(kind.as_enum().and_then(|kind| enum_word(kind, *number))),
            U64(micro_usd) if matches!(self.form, Form::Dollars) => json!(output::dollars(*micro_usd)),
            Bool(value) => json!(value),
            String(value) => json!(value),
            I32(value) => json!(value),
            I64(value) => json!(value),
            U32(value) => json!(value),
            U64(value) => json!(value),
            F32(value) => json!(value),
            F64(value) => json!(value),
            // No command prints these, and `is_valid` refuses them.
            Bytes(_) | Map(_) => Value::Null,
        }
    }

    fn of_message(&self, message: &DynamicMessage) -> Value {
        match &self.form {
            Form::Fields(fields) => object(message, fields),
            Form::Function(function) => function(message),
            Form::Plain | Form::Dollars => output::time(message.transcode_to::<Timestamp>().ok()).into(),
        }
    }

    /// Whether the path exists in this kind of message, and leads to a value that the form can print.
    fn is_valid(&self, message: &MessageDescriptor) -> bool {
        let kind = self.path.iter().try_fold(Kind::Message(message.clone()), |kind, name| {
            Some(kind.as_message()?.get_field_by_name(name).filter(|field| !field.is_map())?.kind())
        });
        match (kind, &self.form) {
            (Some(Kind::Message(inner)), Form::Fields(fields)) => fields.iter().all(|field| field.is_valid(&inner)),
            (Some(Kind::Message(inner)), Form::Function(function)) => {
                // The function checks the type that it is given.
                function(&DynamicMessage::new(inner));
                true
            }
            (Some(Kind::Message(inner)), Form::Plain) => is_time(&inner),
            (Some(kind), Form::Plain) => kind != Kind::Bytes,
            (Some(Kind::Uint64), Form::Dollars) => true,
            _ => false,
        }
    }
}

/// The work behind [`shapes!`]. `name` is the message's full name.
pub fn convert(message: &impl Message, name: &str, fields: &[Field]) -> Value {
    let Some(descriptor) = DESCRIPTORS.get_message_by_name(name) else { return Value::Null };
    for field in fields {
        debug_assert!(field.is_valid(&descriptor), "{name} has no value that fits the key {}", field.key);
    }
    DynamicMessage::decode(descriptor, message.encode_to_vec().as_slice()).map_or(Value::Null, |it| object(&it, fields))
}

/// One object with the keys of all these.
pub fn merge<const N: usize>(objects: [Value; N]) -> Value {
    let members = objects.into_iter().filter_map(|object| match object {
        Value::Object(members) => Some(members),
        _ => None,
    });
    members.flatten().collect()
}

fn object(message: &DynamicMessage, fields: &[Field]) -> Value {
    fields.iter().map(|field| (field.key.clone(), field.read(message, &field.path))).collect()
}

fn is_time(kind: &MessageDescriptor) -> bool {
    kind.full_name() == "google.protobuf.Timestamp"
}

/// Each value's name starts with the enum's own, as the zero value shows. A number from a newer version reads as zero.
fn enum_word(kind: &EnumDescriptor, number: i32) -> Option<String> {
    let zero = kind.default_value();
    let value = kind.get_value(number).unwrap_or_else(|| zero.clone());
    Some(value.name().strip_prefix(zero.name().strip_suffix("UNSPECIFIED")?)?.to_lowercase())
}

fn camel_case(name: &str) -> String {
    let mut words = name.split('_');
    let first = words.next().unwrap_or_default().to_owned();
    words
        .filter_map(|word| word.split_at_checked(1))
        .fold(first, |key, (initial, rest)| key + &initial.to_uppercase() + rest)
}

#[cfg(test)]
mod tests {
    use guildhall_proto::workflow::{Run, RunMeasures, RunState, RunStep, Submission, SubmissionStage, VersionReport};

    use super::*;

    shapes! {
        fn run_json(workflow::Run) {
            trace_id, state, mode or "none", due: due_time, started: due_time or null, ended: end_time,
            usd: measures.micro_usd in dollars, steps { id, attempts }, step_ids: steps.id,
            correction or null { note }, count: self => |run: &Run| run.steps.len(),
        }
        fn submission_json(workflow::Submission) { stage, hash: manuscript.hash }
        fn report_json(workflow::VersionReport) { usd: micro_usd_per_accepted in dollars }
    }

    #[test]
    fn a_message_is_printed_by_its_field_list() {
        let run = Run {
            state: RunState::Succeeded.into(),
            end_time: Some(Timestamp { seconds: 60, nanos: 5 }),
            measures: Some(RunMeasures { micro_usd: 1_500_000, ..RunMeasures::default() }),
            steps: vec![RunStep { id: "draft".into(), ..RunStep::default() }],
            ..Run::default()
        };
        let expected = json!({
            "traceId": "", "state": "succeeded", "mode": "none", "due": "", "started": null,
            "ended": "1970-01-01T00:01:00Z", "usd": 1.5, "steps": [{"id": "draft", "attempts": 0}],
            "stepIds": ["draft"], "correction": null, "count": 1,
        });
        assert_eq!(run_json(&run), expected);
        let submission = Submission { stage: SubmissionStage::InReview.into(), ..Submission::default() };
        assert_eq!(submission_json(&submission), json!({"stage": "in_review", "hash": ""}));
    }

    #[test]
    fn an_optional_number_tells_zero_from_not_set() {
        let usd = |cost| report_json(&VersionReport { micro_usd_per_accepted: cost, ..VersionReport::default() });
        assert_eq!([usd(None), usd(Some(0))], [json!({"usd": null}), json!({"usd": 0.0})]);
    }

    #[test]
    fn a_field_that_the_message_lacks_is_noticed() {
        let run = DESCRIPTORS.get_message_by_name("guildhall.workflow.v1.Run").unwrap();
        let wrong = fields!(colour, measures, id in dollars, steps { colour }, id: id.length);
        assert!(wrong.iter().all(|field| !field.is_valid(&run)));
    }
}
