namespace PvsPortal
{
    using System;

    // Answers the portal's requests about a mounted image.
    public static class Reading
    {
        const string ListingName = "listing"; // no path in an image is spelt without a backslash

        public static void List(Scratch scratch, Volume volume, Wire wire)
        {
            Listing.Write(volume, scratch.PathOf(ListingName), wire).WriteTo(wire.Reply);
        }

        // The request: a count, then each file's path and piece size. The reply: for each, its
        // digest, or the error that stopped the read.
        public static void Hash(Volume volume, Wire wire)
        {
            int count = wire.Request.ReadInt32();
            for (int done = 0; done < count; wire.Progress(++done, count))
            {
                string path = wire.ReadName();
                int pieceSize = wire.Request.ReadInt32();
                try
                {
                    using (Entry file = OpenContents(volume, path)) Digest.Of(file, pieceSize).WriteTo(wire.Reply);
                }
                catch (Surprise surprise)
                {
                    wire.Reply.Write(surprise.Code);
                }
            }
        }

        // The request: a count, then each range's path, offset and size. The reply: their bytes.
        public static void Send(Scratch scratch, Volume image, Wire wire)
        {
            // All of the request is read first, because the portal does not listen while it sends.
            var ranges = new Range[wire.Request.ReadInt32()];
            for (int i = 0; i < ranges.Length; i++)
            {
                ranges[i] = new Range { Path = wire.ReadName(), Offset = wire.Request.ReadInt64(), Size = wire.Request.ReadInt64() };
            }
            var buffer = new byte[1 << 20];
            using (var own = new Volume(scratch.Folder))
            {
                for (int done = 0; done < ranges.Length; wire.Progress(++done, ranges.Length))
                {
                    Range range = ranges[done];
                    try
                    {
                        using (Entry file = range.Path == ListingName
                            ? OpenContents(own, "\\" + ListingName) : OpenContents(image, range.Path))
                        {
                            Copy(file, range, buffer, wire);
                        }
                    }
                    catch (Surprise surprise)
                    {
                        throw surprise.At(range.Path, "It cannot be downloaded.");
                    }
                }
            }
        }

        static void Copy(Entry file, Range range, byte[] buffer, Wire wire)
        {
            for (long sent = 0; sent < range.Size; )
            {
                int length = file.Read(range.Offset + sent, buffer, (int)Math.Min(buffer.Length, range.Size - sent));
                Surprise.Unless(length > 0, "it is shorter than when it was hashed");
                wire.Reply.Write(buffer, 0, length);
                sent += length;
            }
        }

        // A reparse point's own data is not its contents, and must not be mistaken for them.
        static Entry OpenContents(Volume volume, string path)
        {
            using (Entry entry = volume.OpenExisting(path, Purpose.Inspect))
            {
                FileState state = entry.Describe();
                if (state.IsFolder || state.IsReparsePoint)
                {
                    throw new Surprise("it is a folder or a link", Surprise.CannotAccess);
                }
            }
            return volume.OpenExisting(path, Purpose.Read);
        }

        struct Range
        {
            public string Path;
            public long Offset, Size;
        }
    }
}
