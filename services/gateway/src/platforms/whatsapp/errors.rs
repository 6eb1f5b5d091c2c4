//! Meta's errors, which come in the answer to a call or later in a receipt. Most have the HTTP status 400.

use std::time::Duration;

use guildhall_text::excerpt;
use serde_json::Value;

use crate::channels::error::PlatformError;
use crate::channels::json::Lenient;

const REASON_CHARS: usize = 400;
/// After a burst, one person may be sent a message every six seconds.
const PAIR_PAUSE: Duration = Duration::from_secs(6);

pub fn read(error: &Value) -> PlatformError {
    let (code, message) = (error["code"].as_i64().unwrap_or(-1), error.first_text(&["message", "title"]));
    let reason = excerpt(error["error_data"]["details"].as_str().unwrap_or(message), REASON_CHARS);
    let detail =
        format!("Meta answered {code} ({reason}){}", remedy(error, code).map_or(String::new(), |it| format!(": {it}")));
    match code {
        131_056 => PlatformError { detail, ..PlatformError::throttled(PAIR_PAUSE) },
        // These are other rate limits, which name no time, and outages.
        2 | 4 | 80_007 | 130_429 | 131_016 | 131_057 | 133_004 => PlatformError::unavailable(detail),
        131_047 => PlatformError::refused(detail).with_code(PlatformError::WINDOW_CLOSED),
        _ => PlatformError::refused(detail).with_code(code),
    }
}

fn remedy(error: &Value, code: i64) -> Option<&'static str> {
    Some(match code {
        0 | 190 => "make a system user's token that never expires, and give it to `guildhall setup`",
        3 | 10 | 200..=299 | 131_005 => {
            "give the token whatsapp_business_messaging and whatsapp_business_management, \
             and give its user the WhatsApp account"
        }
        100 if error["message"].text().contains("appsecret_proof") => "appSecret must be the secret of the token's app",
        100 if error["error_subcode"] == 33 => {
            "phoneNumberId must be the Phone number ID on the app's API Setup page, and not the number itself"
        }
        131_026 => "the number may not be on WhatsApp, or its app is too old",
        131_030 => "a test number writes only to the phones that are listed under To, on the app's API Setup page",
        131_042 => "add a payment method in WhatsApp Manager",
        131_049 | 131_050 => "Meta holds back marketing templates, so use one of the category Utility",
        132_000 | 132_012 => "template.variable must name the one variable of the template's body, or be left out",
        132_001 | 132_015 | 132_016 => "template.name and template.language must name a template that is approved",
        133_010 => "register the number for the Cloud API",
        _ => return None,
    })
}
