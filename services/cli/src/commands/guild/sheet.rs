//! Records as a table, as JSON, or as CSV that is safe to open in a spreadsheet.

use serde_json::Value;

use crate::{Cli, Failure, output};

/// Each row is an object that has these keys.
pub struct Sheet {
    pub columns: &'static [&'static str],
    pub rows: Vec<Value>,
}

impl Sheet {
    pub fn show(&self, cli: &Cli) {
        cli.show(&self.rows, || {
            let header: Vec<String> = self.columns.iter().map(|column| column.to_uppercase()).collect();
            let rows = self.rows.iter().map(|row| self.columns.iter().map(|column| text(&row[column])));
            output::table(&header.iter().map(String::as_str).collect::<Vec<_>>(), rows)
        });
    }

    /// The byte-order mark is what makes Excel read Korean.
    pub fn csv(&self) -> Result<Vec<u8>, Failure> {
        let mut writer =
            csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(Vec::from("\u{feff}"));
        writer.write_record(self.columns).map_err(Failure::cannot)?;
        for row in &self.rows {
            writer.write_record(self.columns.iter().map(|column| cell(&row[column]))).map_err(Failure::cannot)?;
        }
        writer.into_inner().map_err(Failure::cannot)
    }
}

fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(text).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}

/// Text that a spreadsheet would run as a formula gets an apostrophe. A negative number stays a number.
fn cell(value: &Value) -> String {
    let text = text(value).replace(char::is_control, " ");
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
    if is_formula && !value.is_number() { format!("'{text}") } else { text }
}
