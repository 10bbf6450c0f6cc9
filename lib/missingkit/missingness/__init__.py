"""Missingness patterns, amputation, normal EM and Little's test."""
