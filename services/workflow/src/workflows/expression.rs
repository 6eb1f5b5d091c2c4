//! Expressions and templates, in Jinja's syntax. A name that does not exist is an error, and a value is only ever text.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::LazyLock;

use guildhall_text::{folded, mentions};
use jiff::tz::TimeZone;
use minijinja::syntax::SyntaxConfig;
use minijinja::value::{Rest, Serde, ValueKind};
use minijinja::{Environment, Error, ErrorKind, UndefinedBehavior, Value};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::{markdown, numbers};

/// The instructions that one evaluation may take: about a second's worth.
const FUEL: u64 = 20_000_000;
const RESERVED_IN_ADDRESSES: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

static PLAIN: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut jinja = Environment::new();
    jinja.set_undefined_behavior(UndefinedBehavior::Strict);
    jinja.set_fuel(Some(FUEL));
    // An error then names what was undefined.
    jinja.set_debug(true);
    jinja.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build().unwrap_or_default());
    jinja.add_filter("number", number);
    jinja.add_filter("thousands", |value: f64, decimals: Option<usize>| numbers::grouped(value, decimals.unwrap_or(0)));
    jinja.add_filter("paragraphs", |text: &str| Value::from_safe_string(markdown::paragraphs(text)));
    jinja.add_test("mentioning", mentioning);
    jinja
});

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Expression,
    Template,
}

/// What is wrong with an expression or a template.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    pub message: String,
    /// In its own text, from 1.
    pub line: u32,
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        let message =
            error.detail().map_or_else(|| error.kind().to_string(), |detail| format!("{}: {detail}", error.kind()));
        Self { message, line: error.line().and_then(|line| line.try_into().ok()).unwrap_or(1) }
    }
}

/// An artifact's name as an expression writes it, where `-` and `.` would be operators.
pub fn identifier(name: &str) -> String {
    name.replace(['-', '.'], "_")
}

/// The names that it reads, each as far as it is a plain path, such as `sales.total`.
pub fn paths(form: Form, text: &str) -> Result<BTreeSet<String>, Fault> {
    let all = match form {
        Form::Expression => PLAIN.compile_expression_owned(text.to_owned())?.undeclared_variables(true),
        Form::Template => PLAIN.template_from_str(text)?.undeclared_variables(true),
    };
    Ok(all.into_iter().filter(|path| PLAIN.globals().all(|(global, _)| global != path)).collect())
}

/// The values that can be named.
#[derive(Clone, Default)]
pub struct Scope(BTreeMap<String, Value>);

impl Scope {
    pub fn set(&mut self, name: &str, value: &serde_json::Value) {
        self.0.insert(identifier(name), Value::from(Serde(value)));
    }

    pub fn value_of(&self, expression: &str) -> Result<serde_json::Value, Fault> {
        let compiled = Expression::new(expression)?;
        to_json(&compiled.evaluate(self)?)
            .map_err(|error| self.explained(error, || compiled.0.undeclared_variables(true)))
    }

    pub fn is_true(&self, expression: &str) -> Result<bool, Fault> {
        Ok(Expression::new(expression)?.evaluate(self)?.is_true())
    }

    /// Markdown. Times are shown in `zone`.
    pub fn markdown(&self, template: &str, zone: TimeZone) -> Result<String, Fault> {
        self.filled(template, move |value| match value.as_str().filter(|_| value.is_safe()) {
            Some(markdown) => Ok(markdown.to_owned()),
            None => Ok(markdown::shown(&to_json(value)?, &zone)),
        })
    }

    /// An address. A value stays within its part of it, unless the template is that one value.
    pub fn address(&self, template: &str) -> Result<String, Fault> {
        if template.starts_with("{{") && template.find("}}") == Some(template.len() - 2) {
            return self.text(template);
        }
        self.filled(template, |value| Ok(utf8_percent_encode(&value.to_string(), RESERVED_IN_ADDRESSES).to_string()))
    }

    pub fn text(&self, template: &str) -> Result<String, Fault> {
        self.filled(template, |value| Ok(value.to_string()))
    }

    fn filled(
        &self,
        template: &str,
        show: impl Fn(&Value) -> Result<String, Error> + Send + Sync + 'static,
    ) -> Result<String, Fault> {
        let mut jinja = PLAIN.clone();
        jinja.set_formatter(move |output, _, value| Ok(output.write_str(&show(value)?)?));
        Ok(jinja.render_str(template, self.context())?)
    }

    /// Adds to an error of an undefined value which of the paths has no value, and what there is in its place.
    fn explained(&self, error: Error, paths: impl FnOnce() -> HashSet<String>) -> Fault {
        let lack = |path: &String| {
            let mut value = self.context();
            for name in path.split('.') {
                let inner = value.get_attr(name).unwrap_or_default();
                if inner.is_undefined() {
                    let keys = value.try_iter().ok().filter(|_| value.kind() == ValueKind::Map)?;
                    let known: Vec<String> = keys.take(30).map(|key| key.to_string()).collect();
                    return Some(format!("undefined value: there is no `{path}`, only {}", known.join(", ")));
                }
                value = inner;
            }
            None
        };
        let is_undefined = error.kind() == ErrorKind::UndefinedError;
        let found = is_undefined.then(|| {
            paths()
                .iter()
                .filter(|it| self.0.contains_key(it.split('.').next().unwrap_or_default()))
                .filter_map(lack)
                .min()
        });
        let fault = Fault::from(error);
        Fault { message: found.flatten().unwrap_or(fault.message), ..fault }
    }

    fn context(&self) -> Value {
        Value::from_pairs(self.0.iter().map(|(name, value)| (name.as_str(), value.clone())))
    }
}

/// An expression that is evaluated many times.
pub struct Expression(minijinja::Expression<'static, 'static>);

impl Expression {
    pub fn new(text: &str) -> Result<Self, Fault> {
        Ok(Self(PLAIN.compile_expression_owned(text.to_owned())?))
    }

    pub fn evaluate(&self, scope: &Scope) -> Result<Value, Fault> {
        let value =
            self.0.eval(scope.context()).and_then(|it| if it.is_undefined() { Err(undefined()) } else { Ok(it) });
        value.map_err(|error| scope.explained(error, || self.0.undeclared_variables(true)))
    }
}

fn undefined() -> Error {
    Error::new(ErrorKind::UndefinedError, "it names a field that does not exist")
}

/// Serde would write what is undefined as null, and so hide a misspelt name.
fn to_json(value: &Value) -> Result<serde_json::Value, Error> {
    Ok(match value.kind() {
        ValueKind::Undefined => return Err(undefined()),
        ValueKind::Seq | ValueKind::Iterable => {
            value.try_iter()?.checked().map(|it| to_json(&it?)).collect::<Result<_, _>>()?
        }
        ValueKind::Map => {
            let entry = |key: Value| {
                let named =
                    |error: Error| Error::new(error.kind(), format!("{key}: {}", error.detail().unwrap_or_default()));
                Ok::<_, Error>((key.to_string(), to_json(&value.get_item(&key)?).map_err(named)?))
            };
            serde_json::Value::Object(value.try_iter()?.map(entry).collect::<Result<_, _>>()?)
        }
        ValueKind::Number if f64::try_from(value.clone()).is_ok_and(|number| !number.is_finite()) => {
            return Err(Error::new(ErrorKind::InvalidOperation, "it divides by zero"));
        }
        _ => serde_json::to_value(value).map_err(|error| Error::new(ErrorKind::InvalidOperation, error.to_string()))?,
    })
}

fn number(value: &Value, decimal_sign: Option<char>) -> Result<Value, Error> {
    match value.as_str() {
        None if value.is_number() => Ok(value.clone()),
        None if value.is_undefined() => Err(undefined()),
        _ => numbers::read(&value.to_string(), decimal_sign.unwrap_or('.'))
            .map(|number| Value::from(Serde(number)))
            .map_err(|why| Error::new(ErrorKind::InvalidOperation, why)),
    }
}

/// Whether a text mentions any of the names, which may be in lists and objects at any depth.
fn mentioning(text: &Value, names: Rest<Value>) -> Result<bool, Error> {
    fn texts(value: serde_json::Value, all: &mut Vec<String>) {
        match value {
            serde_json::Value::String(text) => all.push(folded(&text)),
            serde_json::Value::Array(values) => values.into_iter().for_each(|value| texts(value, all)),
            serde_json::Value::Object(fields) => fields.into_iter().for_each(|(_, value)| texts(value, all)),
            _ => {}
        }
    }
    let (mut searched, mut wanted) = (Vec::new(), Vec::new());
    texts(to_json(text)?, &mut searched);
    for name in names.iter() {
        texts(to_json(name)?, &mut wanted);
    }
    Ok(searched.iter().any(|text| wanted.iter().any(|name| mentions(text, name))))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn scope() -> Scope {
        let mut scope = Scope::default();
        scope.set("sales-rows", &json!([{"매출": "₩1,200", "shop": "a/b?c"}, {"매출": "34.5", "shop": "**{{ 1 }}**"}]));
        scope
    }

    #[test]
    fn a_tables_cells_add_up_under_their_korean_names() {
        let total =
            "{'total': sales_rows | map(attribute='매출') | map('number') | sum, 'first': sales_rows[0].매출 | number}";
        assert_eq!(scope().value_of(total).unwrap(), json!({"total": 1234.5, "first": 1200}));
        assert_eq!(paths(Form::Expression, total).unwrap(), ["sales_rows".to_owned()].into());
        assert!(scope().is_true("['x', sales_rows[0].shop] is mentioning(['z'], {'k': ['C']})").unwrap());
    }

    #[test]
    fn a_name_that_does_not_exist_is_an_error_wherever_it_stands() {
        let uses = [
            "sales",
            "sales_rows[0].total",
            "{'a': [sales_rows[0].total]}",
            "sales_rows | map(attribute='total')",
            "1 / 0",
        ];
        for expression in uses {
            assert!(scope().value_of(expression).is_err(), "{expression}");
            let template = format!("one\n{{{{ {expression} }}}}");
            assert_eq!(scope().markdown(&template, TimeZone::UTC).unwrap_err().line, 2, "{expression}");
        }
        assert!(scope().is_true("sales_rows[0].total").is_err());
        let mut scope = scope();
        scope.set("item", &json!({"Shop": "a", "Target": "1"}));
        assert!(
            scope.value_of("[item.target | number]").unwrap_err().message.ends_with("`item.target`, only Shop, Target")
        );
    }

    #[test]
    fn a_value_stays_text_in_a_post_and_in_an_address() {
        assert_eq!(scope().markdown("*{{ sales_rows[1].shop }}*", TimeZone::UTC).unwrap(), r"*\*\*{{ 1 }}\*\**");
        assert_eq!(scope().address("shops/{{ sales_rows[0].shop }}").unwrap(), "shops/a%2Fb%3Fc");
        assert_eq!(scope().address("{{ sales_rows[0].shop }}").unwrap(), "a/b?c");
    }

    #[test]
    fn a_loop_without_end_is_stopped() {
        let endless = "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}";
        assert!(scope().text(endless).unwrap_err().message.contains("fuel"));
    }
}
