package main

type engineCmd struct{}
