//! A network's name server. It asks nobody: each name is given a loopback address, which later tells us the name.

use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::net::UdpSocket;

const FIRST_ADDRESS: u32 = Ipv4Addr::new(127, 77, 0, 1).to_bits();
const MAX_NAMES: usize = 4096;
const HEADER_BYTES: usize = 12;
/// The type A, and the class IN.
const ADDRESS_RECORD: [u8; 4] = [0, 1, 0, 1];

#[derive(Default)]
pub struct Names(Mutex<Vec<String>>);

impl Names {
    fn address_of(&self, name: String) -> Option<Ipv4Addr> {
        let mut names = self.0.lock();
        let index = names.iter().position(|known| *known == name).unwrap_or(names.len());
        if index == names.len() && index < MAX_NAMES {
            names.push(name);
        }
        (index < MAX_NAMES).then(|| Ipv4Addr::from_bits(FIRST_ADDRESS + index as u32))
    }

    pub fn name_of(&self, address: IpAddr) -> Option<String> {
        let IpAddr::V4(address) = address else { return None };
        self.0.lock().get(address.to_bits().checked_sub(FIRST_ADDRESS)? as usize).cloned()
    }

    /// The response to a query, as RFC 1035 lays both out. A question of any other type has no record.
    fn respond(&self, query: &[u8]) -> Option<Vec<u8>> {
        let (mut labels, mut at) = (Vec::new(), HEADER_BYTES);
        while let length @ 1.. = usize::from(*query.get(at)?) {
            labels.push(String::from_utf8_lossy(query.get(at + 1..=at + length)?).to_lowercase());
            at += length + 1;
        }
        let question = query.get(HEADER_BYTES..at + 5)?;
        let address = question.ends_with(&ADDRESS_RECORD).then(|| self.address_of(labels.join("."))).flatten();
        let mut response =
            [&query[..2], &[0x81, 0x80, 0, 1, 0, address.is_some().into(), 0, 0, 0, 0], question].concat();
        if let Some(address) = address {
            let (same_name, a_minute, length) = ([0xc0, HEADER_BYTES as u8], [0, 0, 0, 60], [0, 4]);
            response.extend([&same_name[..], &ADDRESS_RECORD, &a_minute, &length, &address.octets()].concat());
        }
        Some(response)
    }
}

pub async fn answer(names: Arc<Names>, socket: UdpSocket) {
    let mut query = [0; 512];
    while let Ok((length, asker)) = socket.recv_from(&mut query).await {
        if let Some(response) = names.respond(&query[..length]) {
            socket.send_to(&response, asker).await.ok();
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn any_bytes_get_a_response_to_their_own_id_or_none(query in prop::collection::vec(0_u8..6, 0..40)) {
            prop_assert!(Names::default().respond(&query).is_none_or(|response| response[..2] == query[..2]));
        }
    }
}
