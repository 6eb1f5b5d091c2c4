//! The latest output of a background command, in a file of fixed size that any replica can read.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;

use guildhall_policy::Access;

/// Older output is written over.
const CAPACITY: u64 = 1 << 20;
/// The file begins with three numbers: how much was printed, how much the agent has seen, and whether outside text came in.
const PRINTED: u64 = 0;
const SEEN: u64 = 8;
const REACHED_OUT: u64 = 16;
const TEXT: u64 = 24;

pub struct Log(File);

/// A stretch of output that runs to the present end.
pub struct Stretch {
    pub bytes: Vec<u8>,
    /// How much before it was asked for, and is gone.
    pub lost: u64,
}

fn path(access: &Access, id: &str) -> PathBuf {
    access.commands_dir().join("processes").join(id)
}

impl Log {
    pub fn create(access: &Access, id: &str) -> io::Result<Self> {
        fs::create_dir_all(path(access, ""))?;
        fs::write(path(access, id), [0; TEXT as usize])?;
        Self::open(access, id)
    }

    pub fn open(access: &Access, id: &str) -> io::Result<Self> {
        File::options().read(true).write(true).open(path(access, id)).map(Self)
    }

    pub fn remove(access: &Access, id: &str) {
        fs::remove_file(path(access, id)).ok();
    }

    fn get(&self, at: u64) -> io::Result<u64> {
        let mut number = [0; 8];
        self.0.read_exact_at(&mut number, at).map(|()| u64::from_le_bytes(number))
    }

    fn set(&self, at: u64, number: u64) -> io::Result<()> {
        self.0.write_all_at(&number.to_le_bytes(), at)
    }

    pub fn append(&self, mut bytes: &[u8], has_reached_out: bool) -> io::Result<()> {
        if has_reached_out {
            self.set(REACHED_OUT, 1)?;
        }
        let mut printed = self.get(PRINTED)?;
        while !bytes.is_empty() {
            let (now, later) = bytes.split_at(bytes.len().min((CAPACITY - printed % CAPACITY) as usize));
            self.0.write_all_at(now, TEXT + printed % CAPACITY)?;
            (printed, bytes) = (printed + now.len() as u64, later);
        }
        self.set(PRINTED, printed)
    }

    pub fn has_reached_out(&self) -> bool {
        self.get(REACHED_OUT).map_or(true, |flag| flag != 0)
    }

    pub fn all(&self) -> io::Result<Stretch> {
        self.since(0, self.get(PRINTED)?)
    }

    pub fn unseen(&self) -> io::Result<Stretch> {
        self.since(self.get(SEEN)?, self.get(PRINTED)?)
    }

    /// What the agent has not seen, which from now on it has.
    pub fn take_unseen(&self) -> io::Result<Stretch> {
        let (seen, printed) = (self.get(SEEN)?, self.get(PRINTED)?);
        let stretch = self.since(seen, printed)?;
        self.set(SEEN, printed).map(|()| stretch)
    }

    fn since(&self, wanted: u64, printed: u64) -> io::Result<Stretch> {
        let start = wanted.max(printed.saturating_sub(CAPACITY));
        let mut bytes = vec![0; (printed - start) as usize];
        let to_the_edge = bytes.len().min((CAPACITY - start % CAPACITY) as usize);
        let (first, rest) = bytes.split_at_mut(to_the_edge);
        self.0.read_exact_at(first, TEXT + start % CAPACITY)?;
        self.0.read_exact_at(rest, TEXT)?;
        // The line that was cut might hold the end of a secret, which would not be recognized.
        let cut = bytes.iter().position(|byte| *byte == b'\n').filter(|_| start > wanted).map_or(0, |end| end + 1);
        Ok(Stretch { bytes: bytes.split_off(cut), lost: start - wanted + cut as u64 })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_latest_whole_lines_are_kept_in_order_and_the_rest_is_counted() {
        let log = Log(tempfile::tempfile().unwrap());
        log.0.set_len(TEXT).unwrap();
        let printed: String = (0..400_000).map(|number| format!("{number}\n")).collect();
        printed.as_bytes().chunks(70_001).for_each(|chunk| log.append(chunk, false).unwrap());
        let Stretch { bytes, lost } = log.take_unseen().unwrap();
        assert!(bytes == printed.as_bytes()[lost as usize..] && bytes.len() as u64 > CAPACITY - 8);
        log.append(b"more", false).unwrap();
        assert_eq!(log.take_unseen().unwrap().bytes, b"more");
    }
}
