//! Recordings, and their replay against today's skills and components.
