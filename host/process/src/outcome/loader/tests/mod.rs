mod files;
mod problems;
mod slices;
