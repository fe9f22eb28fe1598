"""From a contest folder to the file to hand in."""
