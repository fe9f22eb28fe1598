"""Glossary files."""
