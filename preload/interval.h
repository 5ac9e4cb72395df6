/* Chooses the mean number of bytes between samples. */
#pragma once
#include "preload/blocks.h"

#pragma GCC visibility push(hidden)

uint32_t interval_for(size_t stratum);
/* The bytes until the next sample, at least 1. */
uint32_t interval_draw(uint32_t interval);
/* Counts a sample that took this many bytes to send. */
struct block interval_count_sample(size_t stratum, size_t size, uint32_t interval, size_t sent);
void interval_count_free(struct block block);

#pragma GCC visibility pop
