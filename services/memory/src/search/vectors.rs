//! A collection's embeddings: a byte for each dimension, found by the digest of the text, and compared exhaustively.
//!
//! The file is a header (the model's digest and the dimensions), then records of a digest, the bytes and a CRC. A
//! record that fails its CRC is left out, and so embedded again.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::passages::Facts;

const MAX_DIMENSIONS: usize = 8192;
/// Vectors of text that is gone are kept, in case it comes back, until they outnumber the others by this many.
const SPARE_ROWS: usize = 256;

pub struct Vectors {
    file: PathBuf,
    pub model: String,
    dimensions: usize,
    rows: HashMap<u64, usize>,
    values: Vec<i8>,
    /// For each row, one over its length.
    scales: Vec<f32>,
    /// Whether the file is these rows and nothing else, so that it can be appended to.
    is_saved: bool,
}

impl Vectors {
    /// What is missing, damaged or another model's reads as empty.
    pub fn load(file: &Path, model: &str) -> Self {
        let mut vectors = Self::empty(file, model, 0);
        vectors.is_saved = vectors.read().unwrap_or(false);
        vectors
    }

    fn empty(file: &Path, model: &str, dimensions: usize) -> Self {
        let (rows, values, scales) = Default::default();
        Self { file: file.to_owned(), model: model.to_owned(), dimensions, rows, values, scales, is_saved: false }
    }

    fn read(&mut self) -> io::Result<bool> {
        let file = File::open(&self.file)?;
        let size = file.metadata()?.len() as usize;
        let (mut file, mut model, mut dimensions) = (BufReader::new(file), [0; 32], [0; 4]);
        file.read_exact(&mut model)?;
        file.read_exact(&mut dimensions)?;
        let dimensions = u32::from_le_bytes(dimensions) as usize;
        if model[..] != Sha256::digest(&self.model)[..] || !(1..=MAX_DIMENSIONS).contains(&dimensions) {
            return Ok(false);
        }
        self.dimensions = dimensions;
        let (mut digest, mut bytes, mut crc) = ([0; 8], vec![0; dimensions], [0; 4]);
        while [&mut digest[..], &mut bytes, &mut crc].into_iter().all(|part| file.read_exact(part).is_ok()) {
            if checksum(&digest, &bytes) == crc {
                self.insert(u64::from_le_bytes(digest), &bytes.iter().map(|&byte| byte as i8).collect::<Vec<_>>());
            }
        }
        Ok(size == 36 + self.rows.len() * (dimensions + 12))
    }

    pub fn row(&self, digest: u64) -> Option<usize> {
        self.rows.get(&digest).copied()
    }

    /// Adds vectors, and drops those that `passages` no longer need once they are many.
    pub fn add(&mut self, embedded: &[(u64, Vec<f32>)], passages: &[Facts]) -> io::Result<()> {
        let dimensions = embedded.first().map_or(self.dimensions, |(_, vector)| vector.len());
        if !(1..=MAX_DIMENSIONS).contains(&dimensions) || embedded.iter().any(|(_, it)| it.len() != dimensions) {
            return Err(io::Error::other("the model's vectors are empty, too long or of several lengths"));
        }
        self.expect_dimensions(dimensions);
        if self.rows.len() > 2 * passages.len() + SPARE_ROWS {
            let old = std::mem::replace(self, Self::empty(&self.file, &self.model, dimensions));
            for (digest, row) in passages.iter().filter_map(|it| Some((it.digest, old.row(it.digest)?))) {
                self.insert(digest, old.values(row));
            }
        }
        let first_new = self.rows.len();
        for (digest, vector) in embedded {
            self.insert(*digest, &quantize(vector));
        }
        let appendable = std::mem::take(&mut self.is_saved).then(|| File::options().append(true).open(&self.file));
        match appendable {
            Some(Ok(file)) => {
                self.write(BufWriter::new(file), embedded.iter().map(|(digest, _)| *digest), first_new)?
            }
            _ => {
                let mut file = BufWriter::new(File::create(&self.file)?);
                file.write_all(&Sha256::digest(&self.model))?;
                file.write_all(&(dimensions as u32).to_le_bytes())?;
                self.write(file, self.rows.keys().copied(), 0)?;
            }
        }
        self.is_saved = true;
        Ok(())
    }

    /// Starts afresh if the model behind the name has changed its length. Says whether it did.
    pub fn expect_dimensions(&mut self, dimensions: usize) -> bool {
        let changed = dimensions != self.dimensions;
        if changed {
            *self = Self::empty(&self.file, &self.model, dimensions);
        }
        changed
    }

    /// The cosine of `query` and each of these rows.
    pub fn cosines(&self, query: &[f32], rows: &[usize]) -> Vec<f32> {
        let query = quantize(query);
        let (query_scale, dots) = (scale(&query), guildhall_encoder::dots(&query, &self.values, rows));
        dots.into_iter().zip(rows).map(|(dot, &row)| dot as f32 * query_scale * self.scales[row]).collect()
    }

    /// A row, as a vector to compare the others with.
    pub fn vector(&self, row: usize) -> Vec<f32> {
        self.values(row).iter().map(|&value| value.into()).collect()
    }

    fn values(&self, row: usize) -> &[i8] {
        &self.values[row * self.dimensions..][..self.dimensions]
    }

    fn insert(&mut self, digest: u64, values: &[i8]) {
        if self.row(digest).is_none() {
            self.rows.insert(digest, self.scales.len());
            self.scales.push(scale(values));
            self.values.extend(values);
        }
    }

    fn write(&self, mut file: impl Write, digests: impl Iterator<Item = u64>, from_row: usize) -> io::Result<()> {
        for digest in digests {
            let Some(row) = self.row(digest).filter(|&row| row >= from_row) else { continue };
            let (digest, bytes) =
                (digest.to_le_bytes(), self.values(row).iter().map(|&it| it as u8).collect::<Vec<_>>());
            file.write_all(&[&digest[..], &bytes, &checksum(&digest, &bytes)].concat())?;
        }
        file.flush()
    }
}

fn checksum(digest: &[u8], bytes: &[u8]) -> [u8; 4] {
    let mut crc = crc32fast::Hasher::new();
    crc.update(digest);
    crc.update(bytes);
    crc.finalize().to_le_bytes()
}

fn quantize(vector: &[f32]) -> Vec<i8> {
    let largest = vector.iter().fold(f32::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
    vector.iter().map(|value| (value / largest * 127.0).round() as i8).collect()
}

fn scale(values: &[i8]) -> f32 {
    let square: i32 = values.iter().map(|&value| i32::from(value).pow(2)).sum();
    1.0 / (square.max(1) as f32).sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_record_is_lost_alone_and_another_models_file_is_not_used() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("vectors");
        let mut vectors = Vectors::load(&file, "one");
        vectors.add(&[(1, vec![3.0, 4.0])], &[]).unwrap();
        vectors.add(&[(2, vec![0.0, 1.0])], &[]).unwrap();
        let mut bytes = std::fs::read(&file).unwrap();
        let in_last_vector = bytes.len() - 5;
        bytes[in_last_vector] ^= 1;
        std::fs::write(&file, bytes).unwrap();

        let vectors = Vectors::load(&file, "one");
        assert_eq!((vectors.row(1), vectors.row(2)), (Some(0), None));
        assert!((vectors.cosines(&[1.0, 0.0], &[0])[0] - 0.6).abs() < 0.01);
        assert_eq!(Vectors::load(&file, "two").row(1), None);
    }
}
